rule report:
    """The page, and the list of the run's shards and files. It removes those of an earlier grid."""
    input:
        sweep.tables_and_figures,
        sweep.searches,
    output:
        f"{sweep.folder}/report.html",
        f"{sweep.folder}/run.json",
    log:
        f"{LOG}.report.log",
    localrule: True
    shell:
        WRITE_OUTPUT
