rule render:
    """Frame times of our own scenes and of glmark2's."""
    input:
        sweep.files_of("render"),
    localrule: True


rule render_tables:
    """Each scene's frame time, and a summary. It also keeps the rendered images."""
    input:
        sweep.shards_of(f"{TABLES}/render.csv"),
    output:
        report(f"{TABLES}/render.csv", category="Render"),
        report(f"{TABLES}/render_summary.csv", category="Render"),
    log:
        f"{LOG}.render_tables.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT


rule render_figure:
    """The frame times of our `scenes`, or of `glmark2` or `vkmark`."""
    input:
        sweep.shards_of(f"{FIGURES}/render_{{suite}}.png"),
    output:
        report(f"{FIGURES}/render_{{suite}}.png", category="Render"),
        f"{FIGURES}/render_{{suite}}.pdf",
    log:
        f"{LOG}.render_{{suite}}.log",
    wildcard_constraints:
        suite=sweep.figure_names("render", after="render_"),
    localrule: True
    shell:
        WRITE_OUTPUT
