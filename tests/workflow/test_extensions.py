"""A back end and a study from another package. The code is that of docs/extending.md."""

import re
import sys

import pytest
from support import ROOT

pytestmark = pytest.mark.slow

ENTRY_POINTS = "[kernelsweep.backends]\npython = mylab.describe:PYTHON\n"
ENTRY_POINTS += "[kernelsweep.studies]\nsleep = mylab.describe:SLEEP\n"
GRID = "studies=[speedup,sleep] algorithms=[fill] sizes.fill=[50,100] backends=[python,numpy] timing=external"


@pytest.fixture
def extended(project):
    page = (ROOT / "docs/extending.md").read_text()
    files = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL))
    project.write(
        {name if name.startswith("kernels/") else f"../site/{name}": text for name, text in files.items()}
    )
    metadata = {"METADATA": "Name: mylab\nVersion: 1\n", "entry_points.txt": ENTRY_POINTS}
    project.write({f"../site/mylab-1.dist-info/{name}": text for name, text in metadata.items()})
    project.write({"../site/mylab/__init__.py": ""})
    project.environment["PYTHONPATH"] = ":".join([str(project.folder.parent / "site"), *sys.path[1:]])
    return project


def test_they_get_their_tables_figures_and_place_in_the_report(extended):
    extended.snakemake(f"{GRID} sleep.milliseconds=[1,3]", target="archive")
    assert list(extended.table("sleep")["size"]) == [1, 3]
    speedups = extended.table("speedup")
    assert (set(speedups["backend"]), set(speedups["baseline"])) == ({"python"}, {"numpy"})
    folder = extended.folder / "results/smoke"
    assert {path.stem.split("_")[0] for path in folder.glob("figures/*.png")} == {
        "sleep",
        "speedup",
        "scaling",
        "time",
    }
    page = (folder / "report.html").read_text()
    assert all(text in page for text in ("<h2>Sleeping</h2>", "figures/sleep.png", "A sleep overshoots"))
    extended.run("-m", "kernelsweep", "verify", "results/smoke.tar.gz")

    extended.edit("../site/mylab/sleep.py", "/ 1e3", "/ 1000")
    assert "2 cells to measure" in extended.snakemake(
        f"{GRID} sleep.milliseconds=[1,3]", "-n", target="sleep"
    )


def test_one_that_cannot_be_loaded_is_named(extended):
    extended.edit("../site/mylab/describe.py", 'name="python"', 'name="numpy"')
    refusal = extended.snakemake(GRID, status=None)
    assert "mylab.describe:PYTHON needs a name of its own" in refusal and "Traceback" not in refusal
