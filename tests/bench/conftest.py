import itertools

import pytest

import kernelsweep as ks
from kernelsweep.backends.function import data


@pytest.fixture(scope="session")
def verdicts():
    """Each candidate's status and reason, from a short `bench`."""

    def run(*arguments, **options):
        with pytest.MonkeyPatch.context() as patch:  # so that seeded inputs do not depend on earlier tests
            patch.setattr(data, "_salt_offsets", itertools.count())
            shards = ks.bench(*arguments, **{"budget_s": 0.002} | options).shards
        return {shard["variant"]: f"{shard['status']} {shard['reason']}".strip() for shard in shards}

    return run
