// OMP(...) is an OpenMP pragma, or nothing where SERIAL is set: waking a team takes longer than a small problem.
#pragma once

#ifndef SERIAL
#define SERIAL 0
#endif

#if SERIAL
#define OMP(...)
#else
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define OMP(...) PRAGMA(omp __VA_ARGS__)
#endif
