#include "../_mpm/plain_steps.h"
