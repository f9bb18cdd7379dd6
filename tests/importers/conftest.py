import pytest

from kernelsweep.importers import read_log


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Import text or bytes as a file. Session scope lets Hypothesis reuse it between examples."""
    path = tmp_path_factory.mktemp("import") / "run.log"

    def read_content(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path)

    return read_content


@pytest.fixture(scope="session")
def figures(read):
    return lambda content: [(row.test, row.case, row.value, row.unit) for row in read(content)]
