"""What a launch costs: from the queue to the kernel's start, and the round trip that the host sees."""

import numpy as np

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.measure.check import Expected, compare
from kernelsweep.measure.timers import host_timer
from kernelsweep.studies.device.catalogue import DeviceOptions
from kernelsweep.studies.device.session import Session
from kernelsweep.studies.shared.series import Series


class _CoarseClock(Exception):
    pass


def measure(job: Job[DeviceOptions]) -> Outcome:
    session = Session(job)
    (kernel,) = session.build("latency.cl", [{}])
    counter, timed = session.upload(np.zeros(1, np.uint32)), host_timer(lambda: None)
    kernel.set_args(counter)
    session.launch(kernel, 1, 1)
    launches = 1

    def dispatch() -> float:
        nonlocal launches
        launches += 1
        times = session.launch(kernel, 1, 1).profile
        if times.start <= times.queued:
            raise _CoarseClock
        return (times.start - times.queued) * 1e-9

    def roundtrip() -> float:
        nonlocal launches
        launches += 1
        return timed(lambda: session.launch(kernel, 1, 1))

    try:
        to_start = Series("dispatch", session.collect(dispatch))
    except _CoarseClock:
        to_start = Series(
            "dispatch", status="skipped", note="the driver's event clock cannot resolve a launch"
        )
    to_end = Series("roundtrip", session.collect(roundtrip))
    check = compare("launches", session.download(counter, np.uint32), Expected(launches, tolerance=0.0))
    return session.outcome([to_start, to_end], to_end, [check], timer="host", items=1)
