rule device:
    """The peaks of every OpenCL device."""
    input:
        sweep.files_of("device"),
    localrule: True


rule device_tables:
    """Every test's result on every device, and their peaks."""
    input:
        sweep.shards_of(f"{TABLES}/device.csv"),
    output:
        report(f"{TABLES}/device.csv", category="Device"),
        report(f"{TABLES}/device_summary.csv", category="Device"),
    log:
        f"{LOG}.device_tables.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT


rule device_figure:
    """`widths` shows the peaks by vector width, and `transfers` the tests that involve the host."""
    input:
        sweep.shards_of(f"{FIGURES}/device_{{tests}}.png"),
    output:
        report(f"{FIGURES}/device_{{tests}}.png", category="Device"),
        f"{FIGURES}/device_{{tests}}.pdf",
    log:
        f"{LOG}.device_{{tests}}.log",
    wildcard_constraints:
        tests=sweep.figure_names("device", after="device_"),
    localrule: True
    shell:
        WRITE_OUTPUT
