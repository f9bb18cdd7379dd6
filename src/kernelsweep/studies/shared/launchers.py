"""The cells that time one kernel from Python and from a native program."""

AOT = "aot"  # their study
PYTHON_SIDE = "python_backend"  # among a native cell's details: the back end that it is paired with
