# A shard's name ends in a digest of all that it depends on, so a file that exists is up to date.


rule measure:
    """One cell, in a fresh process, alone on the machine."""
    input:
        lambda wildcards: [ancient(path) for path in sweep.search_before(f"shards/{wildcards.cell}.parquet")],
    output:
        "results/shards/{cell}.parquet",
    priority: lambda wildcards: sweep.priority(f"shards/{wildcards.cell}.parquet")
    threads: workflow.cores
    resources:
        cpus_per_task=sweep.node_cores,
    shell:
        "{PYTHON:q} -m kernelsweep.execution.supervisor {output:q}"


rule search:
    """Check and time a variant's candidate launch parameters, for the cells that will use the best."""
    output:
        "results/searches/{cell}.parquet",
    priority: lambda wildcards: sweep.priority(f"searches/{wildcards.cell}.parquet")
    threads: workflow.cores
    resources:
        cpus_per_task=sweep.node_cores,
    shell:
        "{PYTHON:q} -m kernelsweep.execution.supervisor {output:q}"
