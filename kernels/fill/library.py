from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant


@variant("numpy", "cupy", name="library")
def fill(run: Session) -> Call:
    out, value = run.array("out"), run.inputs["value"]
    return lambda: out.fill(value)


@variant("torch", name="library")
def fill_tensor(run: Session) -> Call:
    out, value = run.array("out"), float(run.inputs["value"])
    return lambda: out.fill_(value)
