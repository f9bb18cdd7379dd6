rule roofline:
    """Every algorithm under the roofs measured on its device."""
    input:
        sweep.files_of("roofline"),
    localrule: True


use rule cells as roofline_tables with:
    input:
        sweep.shards_of(sweep.tables("roofline")[0]),
    output:
        [report(table, category="Roofline") for table in sweep.tables("roofline")],
    log:
        f"{LOG}.roofline_tables.log",
    localrule: True


use rule cells as roofline_figure with:
    input:
        sweep.shards_of(f"{FIGURE}.png"),
    output:
        report(f"{FIGURE}.png", category="Roofline"),
        f"{FIGURE}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("roofline"),
    priority: sweep.FIGURE_PRIORITY
    localrule: True
