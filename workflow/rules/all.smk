# A working copy's Snakefile includes this file from the installed package.


include: "common.smk"
include: "measure.smk"
include: "cells.smk"
include: "speedup.smk"
include: "roofline.smk"
include: "aot.smk"
include: "rma.smk"
include: "divergence.smk"
include: "unroll.smk"
include: "device.smk"
include: "render.smk"
include: "added_studies.smk"
include: "report.smk"
include: "archive.smk"
