"""A test's working copy lacks the plain C kernels: each would double the `c` cells of every other test."""

from support import ROOT


def add_plain_c(project):
    paths = ROOT.glob("kernels/*/cpu_plain.c")
    project.write({path.relative_to(ROOT): path.read_text() for path in paths})
