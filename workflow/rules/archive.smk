rule archive:
    """Do what `all` does, then pack the run with its shards and sources."""
    input:
        page=f"{sweep.folder}/report.html",
        manifest=f"{sweep.folder}/run.json",
    output:
        update(f"{sweep.folder}.tar.gz"),
    log:
        f"{LOG}.archive.log",
    localrule: True
    shell:
        script_command("write_archive.py", "{log:q} {input.manifest:q} {output:q}")
