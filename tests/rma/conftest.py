import os
import shutil

import pytest

from kernelsweep.files import PACKAGE


@pytest.fixture
def sabotage(project):
    """Edits a file of the study, in a copy of the package that `project` then runs."""
    shutil.copytree(PACKAGE, project.folder / "package" / "kernelsweep")
    own_path = [str(project.folder / "package"), *filter(None, [os.environ.get("PYTHONPATH")])]
    project.environment["PYTHONPATH"] = os.pathsep.join(own_path)
    return lambda file, old, new: project.edit(f"package/kernelsweep/studies/rma/{file}", old, new)
