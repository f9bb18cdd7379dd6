import os

from kernelsweep.machine.locks import lock_machine


def test_a_lock_made_under_a_strict_umask_is_open_to_other_users():
    usual = os.umask(0o077)
    try:
        descriptor = lock_machine()
    finally:
        os.umask(usual)
    assert os.fstat(descriptor).st_mode & 0o044 == 0o044
    os.close(descriptor)
