rule speedup:
    """Each subject against the fastest baseline, with ladders and scaling curves."""
    input:
        sweep.files_of("speedup"),
    localrule: True


rule speedup_tables:
    """Each subject's speed against its baseline: by point, in summary, and as LaTeX."""
    input:
        sweep.shards_of(f"{TABLES}/speedup.csv"),
    output:
        report(f"{TABLES}/speedup.csv", category="Speedup"),
        report(f"{TABLES}/speedup_summary.csv", category="Speedup"),
        report(f"{TABLES}/speedup_summary.md", category="Speedup"),
        report(f"{TABLES}/speedup_summary.tex", category="Speedup"),
        report(f"{TABLES}/speedup_headline.csv", category="Speedup"),
        report(f"{TABLES}/speedup_headline.tex", category="Speedup"),
        report(f"{TABLES}/speedup_macros.tex", category="Speedup"),
        report(f"{TABLES}/speedup_by_case.csv", category="Speedup"),
        report(f"{TABLES}/like_for_like.csv", category="Speedup"),
        report(f"{TABLES}/like_for_like.tex", category="Speedup"),
        report(f"{TABLES}/tuning_gain.csv", category="Speedup"),
    log:
        f"{LOG}.speedup_tables.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT


rule speedup_figure:
    """Such as time_<device>, speedup_<device>_<timing>_<type> and scaling_size_<device>."""
    input:
        sweep.shards_of(f"{FIGURES}/{{figure}}.png"),
    output:
        report(f"{FIGURES}/{{figure}}.png", category="Speedup"),
        f"{FIGURES}/{{figure}}.pdf",
    log:
        f"{LOG}.{{figure}}.log",
    wildcard_constraints:
        figure=sweep.figure_names("speedup"),
    localrule: True
    shell:
        WRITE_OUTPUT
