import shutil

import pytest
from support import ROOT


@pytest.fixture
def sabotage(project):
    """Edits a file of `studies/` in a copy of the package that the project's cells then run."""
    shutil.copytree(ROOT / "src", project.folder / "src")
    project.environment["PYTHONPATH"] = str(project.folder / "src")
    return lambda path, old, new: project.edit(f"src/kernelsweep/studies/{path}", old, new)
