# The same rules for each study that has no file of its own, such as one from another package.
RULE_FOLDERS = [Path(sweep.rules).parent, WORKING_COPY / "workflow" / "rules"]

for added in sweep.studies.values():
    if any((folder / f"{added.name}.smk").exists() for folder in RULE_FOLDERS):
        continue

    rule:
        name:
            added.name
        input:
            sweep.files_of(added.name),
        localrule: True

    for number, files in enumerate([sweep.tables(added.name), *sweep.further_files(added.name)]):

        rule:
            name:
                f"{added.name}_tables{number or ''}"
            input:
                sweep.shards_of(files[0]),
            output:
                [report(file, category=added.title) for file in files],
            log:
                f"{LOG}.{added.name}_tables{number or ''}.log",
            priority: sweep.TABLE_PRIORITY
            localrule: True
            shell:
                WRITE_OUTPUT

    rule:
        name:
            f"{added.name}_figure"
        input:
            sweep.shards_of(f"{FIGURE}.png"),
        output:
            report(f"{FIGURE}.png", category=added.title),
            f"{FIGURE}.pdf",
        log:
            f"{LOG}.{{figure}}.log",
        wildcard_constraints:
            figure=sweep.figure_names(added.name),
        localrule: True
        shell:
            WRITE_OUTPUT
