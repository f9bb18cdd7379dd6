import sys

from kernelsweep.execution.sweep import Sweep

PYTHON = sys.executable
sweep = Sweep(workflow)


# Measure what is missing, then write results/<run>/.
rule all:
    default_target: True
    input:
        sweep.shards,
    localrule: True
    shell:
        "{PYTHON:q} -m kernelsweep.execution.publish"


include: "workflow/rules/measure.smk"
include: "workflow/rules/archive.smk"


onstart:
    sweep.start()


onsuccess:
    sweep.finish()
