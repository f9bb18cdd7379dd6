extern "C" __global__ void touch(float *one) { *one = 1; }
