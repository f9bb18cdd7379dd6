cores: 1
scheduler: greedy
# Digests in the shards' names decide what reruns, so Snakemake's own records are not needed.
rerun-triggers: [mtime]
drop-metadata: true
# With these two a killed run carries on; kernelsweep holds a lock that dies with its process.
rerun-incomplete: true
nolock: true
quiet: [rules, progress, host, reason]
