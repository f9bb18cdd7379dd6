"""What leaving Python gains: the same kernels, launched from Python and from a native program."""
