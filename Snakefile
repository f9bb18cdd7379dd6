include: "workflow/rules/common.smk"


rule all:
    """Measure what is missing, and write results/<run>/."""
    default_target: True
    input:
        sweep.report,
    localrule: True


include: "workflow/rules/measure.smk"
include: "workflow/rules/cells.smk"
include: "workflow/rules/speedup.smk"
include: "workflow/rules/roofline.smk"
include: "workflow/rules/aot.smk"
include: "workflow/rules/rma.smk"
include: "workflow/rules/divergence.smk"
include: "workflow/rules/unroll.smk"
include: "workflow/rules/device.smk"
include: "workflow/rules/render.smk"
include: "workflow/rules/added_studies.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/archive.smk"
