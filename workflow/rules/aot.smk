rule aot:
    """What leaving Python gains: the same kernels, launched from Python and from a native program."""
    input:
        sweep.files_of("aot"),
    localrule: True


use rule cells as aot_tables with:
    input:
        sweep.shards_of(sweep.tables("aot")[0]),
    output:
        [report(table, category="Ahead of time") for table in sweep.tables("aot")],
    log:
        f"{LOG}.aot_tables.log",
    localrule: True


use rule cells as aot_figure with:
    input:
        sweep.shards_of(f"{FIGURE}.png"),
    output:
        report(f"{FIGURE}.png", category="Ahead of time"),
        f"{FIGURE}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("aot"),
    priority: sweep.FIGURE_PRIORITY
    localrule: True
