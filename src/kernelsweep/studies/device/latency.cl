// The least work that still shows that every launch ran.
__kernel void KERNEL(__global uint *launches) { *launches += 1; }
