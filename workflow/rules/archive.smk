rule archive:
    """Do what `all` does, then write results/<run>.tar.gz."""
    input:
        sweep.report,
    output:
        update(sweep.archive),
    log:
        f"{LOG}.archive.log",
    localrule: True
    params:
        command=[PYTHON, SCRIPTS / "write_archive.py"],
    shell:
        "{params.command:q} {log:q} {output:q}"
