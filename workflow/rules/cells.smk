rule cells:
    """A row for each cell of the grid, and one for each imported reading."""
    input:
        sweep.shards_of(f"{TABLES}/cells.csv"),
    output:
        report(f"{TABLES}/cells.csv", category="Cells"),
        report(f"{TABLES}/imported.csv", category="Cells") if sweep.has_imports else [],
    log:
        f"{LOG}.cells.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT
