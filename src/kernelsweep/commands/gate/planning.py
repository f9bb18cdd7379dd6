"""Plans one revision, in a Python of its own, so that no module of one revision stands in for the other's."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import Plan, plan


def plan_in(
    folder: Path, environment: Mapping[str, str], configured: Path, layers: Sequence[Mapping[str, object]]
) -> Plan:
    """The kernels of `folder`, on the grid of the working copy `configured` with these keys over it."""
    with tempfile.NamedTemporaryFile() as answer:
        command = [sys.executable, "-m", __name__, answer.name]
        request = pickle.dumps((configured, layers))
        if subprocess.run(command, input=request, cwd=folder, env=environment).returncode:
            raise UserError("planning ended with the error above")
        planned = pickle.load(answer)
    if isinstance(planned, UserError):
        raise planned
    return planned


def _answer(configured: Path, layers: Sequence[Mapping[str, object]]) -> Plan | UserError:
    try:
        return plan(load_config(*layers, working_copy=configured))
    except UserError as error:
        return UserError(str(error))


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(_answer(*pickle.load(sys.stdin.buffer))))
