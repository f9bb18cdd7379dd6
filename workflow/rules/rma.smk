RMA_SETTING = "{width}_{cores}_{operation}_{mode}_{min_exp}-{max_exp}_w{warmup}l{loops}_t{threads}_"
RMA_CSV = f"{sweep.folder}/rma/{{transport}}/{{segment}}{RMA_SETTING}.csv"


rule rma:
    """One-sided put and get: a table, figures, and a CSV for each setting."""
    input:
        sweep.files_of("rma"),
    localrule: True


use rule cells as rma_tables with:
    input:
        sweep.shards_of(sweep.tables("rma")[0]),
    output:
        [report(table, category="Remote memory access") for table in sweep.tables("rma")],
    log:
        f"{LOG}.rma_tables.log",
    localrule: True


use rule cells as rma_figure with:
    input:
        sweep.shards_of(f"{FIGURE}.png"),
    output:
        report(f"{FIGURE}.png", category="Remote memory access"),
        f"{FIGURE}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("rma"),
    priority: sweep.FIGURE_PRIORITY
    localrule: True


# Any setting can be asked for by its name, also one that the grid lacks.
use rule cells as rma_csv with:
    input:
        sweep.shards_of(RMA_CSV),
    output:
        report(RMA_CSV, category="Remote memory access", subcategory="{transport}"),
    log:
        f"{LOG}.rma/{{transport}}/{{segment}}{RMA_SETTING}.log",
    wildcard_constraints:
        transport=r"\w+",
        segment=r"(seg\d+/)?",
        width=r"\d+",
    localrule: True
