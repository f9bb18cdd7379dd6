rule roofline:
    """Every algorithm under the roofs measured on its device."""
    input:
        sweep.files_of("roofline"),
    localrule: True


rule roofline_tables:
    """The measured roofs, and each algorithm at its largest size."""
    input:
        sweep.shards_of(f"{TABLES}/roofline.csv"),
    output:
        report(f"{TABLES}/roofline.csv", category="Roofline"),
    log:
        f"{LOG}.roofline_tables.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT


rule roofline_figure:
    """The algorithms of one type under one device's roofs."""
    input:
        sweep.shards_of(f"{FIGURES}/roofline_{{device_and_type}}.png"),
    output:
        report(f"{FIGURES}/roofline_{{device_and_type}}.png", category="Roofline"),
        f"{FIGURES}/roofline_{{device_and_type}}.pdf",
    log:
        f"{LOG}.roofline_{{device_and_type}}.log",
    wildcard_constraints:
        device_and_type=sweep.figure_names("roofline", after="roofline_"),
    localrule: True
    shell:
        WRITE_OUTPUT
