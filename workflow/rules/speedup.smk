rule speedup:
    """Each subject against the fastest baseline, with ladders and scaling curves."""
    input:
        sweep.files_of("speedup"),
    localrule: True


use rule cells as speedup_tables with:
    input:
        sweep.shards_of(sweep.tables("speedup")[0]),
    output:
        [report(table, category="Speedup") for table in sweep.tables("speedup")],
    log:
        f"{LOG}.speedup_tables.log",
    localrule: True


use rule cells as speedup_figure with:
    input:
        sweep.shards_of(f"{FIGURE}.png"),
    output:
        report(f"{FIGURE}.png", category="Speedup"),
        f"{FIGURE}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("speedup"),
    priority: sweep.FIGURE_PRIORITY
    localrule: True
