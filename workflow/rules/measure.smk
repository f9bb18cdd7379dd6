# A shard's name ends in a digest of all that it depends on, so an intact file is up to date.

SHARD = "shards/{study}/{algorithm}/{cell}.parquet"
SEARCH = "searches/{algorithm}/{cell}.parquet"


rule measure:
    """One cell. It compiles and is checked beside the others, and takes its samples alone."""
    input:
        search=lambda wildcards: ancient(sweep.schedule.search_before(SHARD.format(**wildcards))),
    output:
        f"results/{SHARD}",
    log:
        "results/logs/{study}.{algorithm}.{cell}.log",
    priority: lambda wildcards: sweep.schedule.priority(SHARD.format(**wildcards))
    group:
        lambda wildcards: sweep.schedule.group(SHARD.format(**wildcards))
    threads: sweep.schedule.threads
    resources:
        cpus_per_task=sweep.node_cores,
    params:
        python=PYTHON,
    shell:
        "{params.python:q} -m kernelsweep.workers.submit {output:q}"


rule search:
    """Check and time a variant's candidate launch parameters, for the cells that will use the best."""
    output:
        f"results/{SEARCH}",
    log:
        "results/logs/searches.{algorithm}.{cell}.log",
    priority: lambda wildcards: sweep.schedule.priority(SEARCH.format(**wildcards))
    group:
        lambda wildcards: sweep.schedule.group(SEARCH.format(**wildcards))
    threads: sweep.schedule.threads
    resources:
        cpus_per_task=sweep.node_cores,
    params:
        python=PYTHON,
    shell:
        "{params.python:q} -m kernelsweep.workers.submit {output:q}"
