rule aot:
    """What leaving Python gains: the same kernels, launched from Python and from a native program."""
    input:
        sweep.files_of("aot"),
    localrule: True


rule aot_tables:
    """Each kernel's time from a native program, beside its time from Python."""
    input:
        sweep.shards_of(f"{TABLES}/aot.csv"),
    output:
        report(f"{TABLES}/aot.csv", category="Ahead of time"),
    log:
        f"{LOG}.aot_tables.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT


rule aot_figure:
    """The gains on one device."""
    input:
        sweep.shards_of(f"{FIGURES}/aot_{{device}}.png"),
    output:
        report(f"{FIGURES}/aot_{{device}}.png", category="Ahead of time"),
        f"{FIGURES}/aot_{{device}}.pdf",
    log:
        f"{LOG}.aot_{{device}}.log",
    wildcard_constraints:
        device=sweep.figure_names("aot", after="aot_"),
    localrule: True
    shell:
        WRITE_OUTPUT
