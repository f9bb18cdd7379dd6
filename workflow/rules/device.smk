rule device:
    """The peaks of every OpenCL device."""
    input:
        sweep.files_of("device"),
    localrule: True


use rule cells as device_tables with:
    input:
        sweep.shards_of(sweep.tables("device")[0]),
    output:
        [report(table, category="Device") for table in sweep.tables("device")],
    log:
        f"{LOG}.device_tables.log",
    localrule: True


use rule cells as device_figure with:
    input:
        sweep.shards_of(f"{FIGURE}.png"),
    output:
        report(f"{FIGURE}.png", category="Device"),
        f"{FIGURE}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("device"),
    priority: sweep.FIGURE_PRIORITY
    localrule: True
