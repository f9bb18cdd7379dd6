import pytest
from hypothesis import settings
from support import Project, needs

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        needs("cuda", "cupy", "cupti")
