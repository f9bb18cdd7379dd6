import pytest


@pytest.fixture
def sabotage(project):
    """Edits a file of `studies/` in a copy of the package that the project's cells then run."""
    project.own_package()
    return lambda path, old, new: project.edit(f"src/kernelsweep/studies/{path}", old, new)
