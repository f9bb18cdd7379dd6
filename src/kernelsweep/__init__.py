"""Checked kernel benchmarks, from a sweep grid to tables and figures."""

import kernelsweep.released  # noqa: F401
