"""The cells that measure a device's roofs. With them, any kernel's rate can be flagged `above_roof`."""

from kernelsweep.core.cell import Job
from kernelsweep.planning.plan import Plan


def roof_jobs(plan: Plan) -> list[Job]:
    return [job for job in plan.running("roofline") if job.cell.algorithm == "roof"]
