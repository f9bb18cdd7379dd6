# No output is declared: the archive also holds sources and config, so it is always packed afresh.


rule archive:
    """Do what `all` does, then write results/<run>.tar.gz."""
    input:
        sweep.shards,
    localrule: True
    threads: workflow.cores
    params:
        run=sweep.run,
    shell:
        "{PYTHON:q} -m kernelsweep.execution.publish && {PYTHON:q} -m kernelsweep.archive {params.run:q}"
