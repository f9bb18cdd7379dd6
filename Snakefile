from kernelsweep.workflow import open_sweep

sweep = open_sweep(workflow, config)


# The rules come from the installed kernelsweep. Add your own below.
include: sweep.rules


rule all:
    """Measure what is missing, and write results/<run>/."""
    default_target: True
    input:
        sweep.report,
    localrule: True
