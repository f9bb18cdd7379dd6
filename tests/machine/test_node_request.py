"""The probe of a Slurm node asks for what the jobs ask for."""

import pytest
from snakemake.resources import Resources

from kernelsweep.core.errors import UserError
from kernelsweep.machine.node import node_request


def request(defaults, of_the_rule=(), **settings):
    resources = (Resources.parse(list(each), allow_expressions=True) for each in (defaults, of_the_rule))
    return node_request(*resources, lambda: settings)


@pytest.mark.parametrize("name", ["cluster", "clusters", "slurm_cluster"])
def test_the_cluster_under_each_of_its_names(name):
    assert "--clusters=west" in request(["slurm_account=a", f"{name}=west"])


def test_the_command_line_and_the_rule_win_over_the_defaults():
    found = request(
        ["slurm_partition=cpu", "slurm_account=a", "qos=low", "gpu=1", "mem_mb=8000"],
        ["slurm_partition=gpu"],
        slurm_qos="high",
        slurm_reservation="paper",
        slurm_no_account=True,
    )
    assert found == [
        "--nodes=1",
        "--partition=gpu",
        "--qos=high",
        "--reservation=paper",
        "--gpus=1",
        "--mem=8000",
    ]


def test_a_partition_that_the_executor_would_choose_must_be_named():
    with pytest.raises(UserError, match="set slurm_partition"):
        request(["slurm_account=a"], slurm_partition_config="partitions.yaml")
    assert request(["mem_mb=100"], slurm_partition_config="partitions.yaml") == []
