rule divergence:
    """What a divergent or mispredicted branch costs, with its listings."""
    input:
        sweep.files_of("divergence"),
    localrule: True


rule divergence_tables:
    """The cost of each form of a branch. It also keeps the generated code."""
    input:
        sweep.shards_of(f"{TABLES}/divergence.csv"),
    output:
        report(f"{TABLES}/divergence.csv", category="Divergence"),
    log:
        f"{LOG}.divergence_tables.log",
    priority: sweep.TABLE_PRIORITY
    localrule: True
    shell:
        WRITE_OUTPUT


rule divergence_figure:
    """One device's costs by form, or with `_paths` by the number of paths."""
    input:
        sweep.shards_of(f"{FIGURES}/divergence_{{device}}.png"),
    output:
        report(f"{FIGURES}/divergence_{{device}}.png", category="Divergence"),
        f"{FIGURES}/divergence_{{device}}.pdf",
    log:
        f"{LOG}.divergence_{{device}}.log",
    wildcard_constraints:
        device=sweep.figure_names("divergence", after="divergence_"),
    localrule: True
    shell:
        WRITE_OUTPUT
