rule render:
    """Frame times of our own scenes and of glmark2's."""
    input:
        sweep.files_of("render"),
    localrule: True


use rule cells as render_tables with:
    input:
        sweep.shards_of(sweep.tables("render")[0]),
    output:
        [report(table, category="Render") for table in sweep.tables("render")],
    log:
        f"{LOG}.render_tables.log",
    localrule: True


use rule cells as render_figure with:
    input:
        sweep.shards_of(f"{FIGURE}.png"),
    output:
        report(f"{FIGURE}.png", category="Render"),
        f"{FIGURE}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("render"),
    priority: sweep.FIGURE_PRIORITY
    localrule: True
