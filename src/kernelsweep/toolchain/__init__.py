"""Compilers, the CUDA driver and disassemblers."""
