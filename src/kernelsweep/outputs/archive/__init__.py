"""A run as one file, `results/<run>.tar.gz`. See docs/outputs.md."""

from kernelsweep.outputs.archive.opening import open_run

__all__ = ["open_run"]
