rule divergence:
    """What a divergent or mispredicted branch costs, with its listings."""
    input:
        sweep.files_of("divergence"),
    localrule: True


use rule cells as divergence_tables with:
    input:
        sweep.shards_of(sweep.tables("divergence")[0]),
    output:
        [report(table, category="Divergence") for table in sweep.tables("divergence")],
    log:
        f"{LOG}.divergence_tables.log",
    localrule: True


use rule cells as divergence_figure with:
    input:
        sweep.shards_of(f"{FIGURE}.png"),
    output:
        report(f"{FIGURE}.png", category="Divergence"),
        f"{FIGURE}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("divergence"),
    priority: sweep.FIGURE_PRIORITY
    localrule: True
