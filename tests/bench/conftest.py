import pytest

import kernelsweep as ks


@pytest.fixture(scope="session")
def verdicts():
    """Each candidate's status and reason, from a short `bench`."""

    def run(*arguments, **options):
        shards = ks.bench(*arguments, **{"budget_s": 0.002} | options).shards
        return {shard["variant"]: f"{shard['status']} {shard['reason']}".strip() for shard in shards}

    return run
