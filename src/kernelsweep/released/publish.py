"""`python -m kernelsweep.execution.publish`: the first release's `all` writes every file in this one job."""

from kernelsweep.core.errors import plain_errors
from kernelsweep.execution.job_file import read_header, read_tasks
from kernelsweep.execution.producing import shard_contents, write_output
from kernelsweep.execution.stamps import Stamps

if __name__ == "__main__":
    with plain_errors():
        stamps = Stamps(read_header().run)
        for task in read_tasks():
            if not stamps.is_fresh(task, shard_contents(task)):
                write_output(stamps.folder / task.files[0])
