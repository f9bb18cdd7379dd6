#include "../_mpm/steps.h"
