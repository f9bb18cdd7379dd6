"""A cell that loads a file which its key lacks fails, and says how to declare it."""

import pytest
from support import needs

GRID = "studies=[speedup] algorithms=[fill] sizes.fill=9 timing=[external] backends="
# Each computes the name, so that no reading of the source could find the file.
LOADERS = {
    "data": ("numpy.loadtxt(pathlib.Path(__file__).with_name('ataD'[::-1]))", "Data", "1"),
    "far data": ("numpy.loadtxt(pathlib.Path.cwd().parent / 'ataD'[::-1])", "../../../Data", "1"),
    "module": ("importlib.import_module('.' + 'repleh'[::-1], __package__)", "helper.py", "x = 1"),
}


def declare(project, name):
    project.edit("kernels/fill/spec.py", "def cost", f"DEPENDS = [{name!r}]\n\n\ndef cost")


@pytest.mark.parametrize("kind", LOADERS)
def test_a_file_that_the_spec_loads_must_be_declared(project, kind):
    code, name, content = LOADERS[kind]
    project.write({f"kernels/fill/{name}": content})
    project.edit("kernels/fill/spec.py", "def cost", f"import importlib, pathlib, numpy\n{code}\ndef cost")
    (shard,) = project.measure(GRID + "numpy")
    assert shard["status"] == "failed" and "kernels/fill/spec.py, as DEPENDS" in shard["reason"]
    declare(project, shard["reason"].split('"')[1])
    assert [shard["status"] for shard in project.measure(GRID + "numpy")] == ["ok"]


def test_a_header_that_only_the_compiler_finds_must_be_declared(project):
    needs("cc")
    project.write({"kernels/fill/made up.h": ""})
    project.edit("kernels/fill/cpu.c", "void run", "#define TEXT(x) #x\n#include TEXT(made up.h)\nvoid run")
    (shard,) = project.measure(GRID + "c")
    assert shard["status"] == "failed" and 'DEPENDS = ["made up.h"]' in shard["reason"]
    declare(project, "made up.h")
    assert [shard["status"] for shard in project.measure(GRID + "c")] == ["ok"]


def test_a_file_that_the_cell_made_itself_is_no_dependency(project):
    code = (
        "import tempfile\nwith tempfile.NamedTemporaryFile('w', dir='.', delete=False) as f: open(f.name)\n"
    )
    project.edit("kernels/fill/library.py", "@variant", f"{code}@variant")
    assert [shard["status"] for shard in project.measure(GRID + "numpy")] == ["ok"]
