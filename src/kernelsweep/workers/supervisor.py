"""The command of the rules `measure` and `search`.

Usage: python -m kernelsweep.workers.supervisor results/<shard>
"""

import json
import os
import signal
import sys

from kernelsweep.core.channel import HUB_VARIABLE
from kernelsweep.core.errors import UserError
from kernelsweep.machine.locks import lock_machine
from kernelsweep.workers import client, progress
from kernelsweep.workers.job_lines import header_line, job_line


def main(path: str) -> int:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        header, job = header_line(), job_line(path.removeprefix("results/"))
        said = client.run_cell(header, job, os.environ.get(HUB_VARIABLE, ""), lock_machine())
        progress.report(f"{json.loads(job)['label']}: {said}")
    except KeyboardInterrupt:
        return 130
    except (UserError, OSError) as error:
        print(f"kernelsweep: cannot write {path}: {error}. Finished shards are kept.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
