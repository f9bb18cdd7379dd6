RMA_SETTING = "{width}_{cores}_{operation}_{mode}_{min_exp}-{max_exp}_w{warmup}l{loops}_t{threads}_"
RMA_CSV = f"{sweep.folder}/rma/{{transport}}/{{segment}}{RMA_SETTING}.csv"


rule rma:
    """One-sided put and get: a table, figures, and a CSV for each setting."""
    input:
        sweep.files_of("rma"),
    localrule: True


rule rma_tables:
    """Bandwidth and latency for every transport and setting."""
    input:
        sweep.shards_of(f"{TABLES}/rma.csv"),
    output:
        report(f"{TABLES}/rma.csv", category="Remote memory access"),
    log:
        f"{LOG}.rma_tables.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT


rule rma_figure:
    """Bandwidth or latency against the message's size, on one device."""
    input:
        sweep.shards_of(f"{FIGURES}/rma_{{metric_and_device}}.png"),
    output:
        report(f"{FIGURES}/rma_{{metric_and_device}}.png", category="Remote memory access"),
        f"{FIGURES}/rma_{{metric_and_device}}.pdf",
    log:
        f"{LOG}.rma_{{metric_and_device}}.log",
    wildcard_constraints:
        metric_and_device=sweep.figure_names("rma", after="rma_"),
    localrule: True
    shell:
        WRITE_OUTPUT


rule rma_csv:
    """One setting's bandwidths. Any setting can be asked for by its name, also one that the grid lacks."""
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
    shell:
        WRITE_OUTPUT
