"""What the rules after `measure` run: one output of the current run, with its stamp."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError, plain_errors, say
from kernelsweep.core.files import RESULTS, file_digest
from kernelsweep.core.manifest import REPORT, Task
from kernelsweep.machine.locks import lock_machine
from kernelsweep.outputs.making import make, remove
from kernelsweep.outputs.stamps import Stamp, Stamps, origin
from kernelsweep.workers.job_file import find_task, read_header

_MOST_NAMED = 10


def shard_contents(task: Task) -> dict[str, str]:
    shards = (*task.manifest["shards"], *task.manifest.get("searches", ()))
    return {shard: file_digest(RESULTS / shard) for shard in shards}


@contextmanager
def _naming(output: Path, log: Path | None) -> Iterator[None]:
    """A study's code may raise anything. The message names the file, and the log has the traceback."""
    with plain_errors():
        lock_machine(shared=True)  # it would disturb a measurement from another folder
        try:
            yield
        except (UserError, OSError):
            raise
        except Exception as error:
            if log:
                log.write_text(traceback.format_exc())
            cause = f"{type(error).__name__}: {error}" + (f" (log: {log})" if log else "")
            raise UserError(f"{output} cannot be made: {cause}") from error


def _make_report(task: Task, results: Results, stamps: Stamps) -> None:
    from kernelsweep.outputs.folder import finish_folder

    parts = {name: stamps.read(name) for name in task.arguments["parts"]}
    files = {
        file: task.arguments["parts"][name]
        for name, part in parts.items()
        if not part.is_notice
        for file in part.files
    }
    finish_folder(results, stamps.folder, files)


def produce(task: Task, stamps: Stamps, results: Results) -> None:
    """`results` are the task's own."""
    name, folder = task.files[0], stamps.folder
    made_from, before = origin(task, shard_contents(task)), stamps.read(name)
    if name == REPORT:
        _make_report(task, results, stamps)
    made = task.files if name == REPORT else make(task, results, folder)
    if not made:
        from kernelsweep.outputs.drawing import write_notice

        write_notice(folder, task.arguments["name"])
    files = {file: file_digest(folder / file) for file in made or task.files}
    remove(folder, before.files.keys() - files.keys())
    stamps.write(name, Stamp(made_from, files, not made, task.is_in_grid))
    if name == REPORT:
        remove(folder, stamps.retire_all_but([name, *task.arguments["parts"]]))


def write_output(output: Path, log: Path | None = None) -> None:
    """`output` is the first of a job's files."""
    with _naming(output, log):
        stamps = Stamps(read_header().run)
        task = find_task(str(output.relative_to(stamps.folder)))
        produce(task, stamps, Results(task.manifest, RESULTS))


def write_archive(output: Path, log: Path | None = None) -> None:
    from kernelsweep.outputs.archive.contents import archive_members
    from kernelsweep.outputs.archive.pack import pack
    from kernelsweep.outputs.archive.privacy import leaks

    with _naming(output, log):
        header, results = read_header(), Results.load(RESULTS / output.name.removesuffix(".tar.gz"))
        names = {name for shard in results.shards for name in shard["provenance"]["sources"]}
        sources = {
            file.name: Path(file.path) for file in header.files if not file.is_own and file.name in names
        }
        members = archive_members(results, sources)
        pack(results, members, output)
        say(f"the archive is {output} ({len(members):,} files, {output.stat().st_size / 2**20:.1f} MiB)")
        for leak in leaks(results, members)[:_MOST_NAMED]:
            say(f"before you publish it: {leak}")
