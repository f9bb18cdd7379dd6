# report.html and run.json. This job also removes the files that an earlier grid wrote and this one lacks.
use rule cells as report with:
    input:
        sweep.report_inputs,
    output:
        sweep.report,
    log:
        f"{LOG}.report.log",
    localrule: True
