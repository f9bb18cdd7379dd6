rule unroll:
    """What unrolling, vectors, FMA and tiles do to a loop, with its listings."""
    input:
        sweep.files_of("unroll"),
    localrule: True


rule unroll_tables:
    """Each loop's time and instructions. It also keeps the generated code."""
    input:
        sweep.shards_of(f"{TABLES}/unroll.csv"),
    output:
        report(f"{TABLES}/unroll.csv", category="Unroll"),
        report(f"{TABLES}/unroll_summary.csv", category="Unroll"),
    log:
        f"{LOG}.unroll_tables.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT


rule unroll_figure:
    """One device's times by unroll factor, or with `_axes` by the other axes."""
    input:
        sweep.shards_of(f"{FIGURES}/unroll_{{device}}.png"),
    output:
        report(f"{FIGURES}/unroll_{{device}}.png", category="Unroll"),
        f"{FIGURES}/unroll_{{device}}.pdf",
    log:
        f"{LOG}.unroll_{{device}}.log",
    wildcard_constraints:
        device=sweep.figure_names("unroll", after="unroll_"),
    localrule: True
    shell:
        WRITE_OUTPUT
