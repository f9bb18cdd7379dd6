rule unroll:
    """What unrolling, vectors, FMA and tiles do to a loop, with its listings."""
    input:
        sweep.files_of("unroll"),
    localrule: True


use rule cells as unroll_tables with:
    input:
        sweep.shards_of(sweep.tables("unroll")[0]),
    output:
        [report(table, category="Unroll") for table in sweep.tables("unroll")],
    log:
        f"{LOG}.unroll_tables.log",
    localrule: True


use rule cells as unroll_figure with:
    input:
        sweep.shards_of(f"{FIGURE}.png"),
    output:
        report(f"{FIGURE}.png", category="Unroll"),
        f"{FIGURE}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("unroll"),
    priority: sweep.FIGURE_PRIORITY
    localrule: True
