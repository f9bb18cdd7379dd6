import gc
import threading

from kernelsweep.measure.arrays import in_chunks


def test_garbage_is_freed_on_the_calling_thread_which_may_have_a_cuda_context():
    freed_on = set()

    class InCycle:
        def __init__(self):
            self.itself = self

        def __del__(self):
            freed_on.add(threading.current_thread())

    in_chunks(lambda _: sum(InCycle() is None for _ in range(5000)), 4, 1)
    gc.collect()
    assert freed_on == {threading.current_thread()} and gc.isenabled()
