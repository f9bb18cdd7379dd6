# The studies' rules inherit this one's command: the job's first output says what to write.


rule cells:
    """A row for each cell of the grid, and the imported readings."""
    input:
        sweep.shards_of(sweep.common_tables[0]),
    output:
        [report(table, category="Cells") for table in sweep.common_tables],
    log:
        f"{LOG}.cells.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    params:
        command=[PYTHON, SCRIPTS / "write_output.py"],
    shell:
        "{params.command:q} {log:q} {output:q}"
