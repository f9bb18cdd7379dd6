"""What the rules after `measure` run: one output of the current run, with its stamp."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.core.errors import UserError, plain_errors, say
from kernelsweep.core.files import RESULTS, file_digest
from kernelsweep.core.manifest import REPORT
from kernelsweep.core.study import Output
from kernelsweep.machine.locks import lock_machine
from kernelsweep.outputs.making import make
from kernelsweep.outputs.stamps import Stamp, Stamps, origin, remove
from kernelsweep.workers.job_file import find_output, read_header


def shard_contents(output: Output) -> dict[str, str]:
    shards = (*output.manifest["shards"], *output.manifest.get("searches", ()))
    return {shard: file_digest(RESULTS / shard) for shard in shards}


@contextmanager
def _naming(path: Path, log: Path | None) -> Iterator[None]:
    """A study's code may raise anything. The message names the file, and the log has the traceback."""
    with plain_errors():
        try:
            yield
        except (UserError, OSError):
            raise
        except Exception as error:
            if log:
                log.write_text(traceback.format_exc())
            cause = f"{type(error).__name__}: {error}" + (f" (log: {log})" if log else "")
            raise UserError(f"{path} cannot be made: {cause}") from error


def _make_report(output: Output, results: Results, stamps: Stamps) -> None:
    from kernelsweep.outputs.folder import finish_folder

    parts = {name: stamps.read(name) for name in output.arguments["parts"]}
    files = {
        file: output.arguments["parts"][name]
        for name, part in parts.items()
        if not part.is_notice
        for file in part.files
    }
    finish_folder(results, stamps.folder, files)


def produce(output: Output, stamps: Stamps, results: Results) -> None:
    """`results` are the output's own."""
    name, folder = output.files[0], stamps.folder
    made_from, before = origin(output, shard_contents(output)), stamps.read(name)
    if name == REPORT:
        _make_report(output, results, stamps)
    made = output.files if name == REPORT else make(output, results, folder)
    if not made:
        from kernelsweep.outputs.drawing import write_notice

        write_notice(folder, output.name)
    files = {file: file_digest(folder / file) for file in made or output.files}
    remove(folder, before.files.keys() - files.keys())
    stamps.write(name, Stamp(made_from, files, not made, output.is_in_grid))
    if name == REPORT:
        stamps.retire_all_but([name, *output.arguments["parts"]])


def _of_inputs(output: Output, inputs: list[Path], folder: Path) -> Output:
    """The output as its rule's inputs give it. A table stands for the shards behind it."""
    files = [str(path.relative_to(folder)) for path in inputs if path.is_relative_to(folder)]
    if output.files[0] == REPORT:
        parts = {file: study for file, study in output.arguments["parts"].items() if file in files}
        return replace(output, arguments={**output.arguments, "parts": parts})
    planned = output.manifest["shards"]
    given = dict.fromkeys(str(path.relative_to(RESULTS)) for path in inputs if path.suffix == ".parquet")
    kept = {*given, *output.skipped}
    for table in files:
        kept.update(find_output(table).manifest["shards"])
    added = sorted(given.keys() - set(planned))
    shards = [shard for shard in planned if shard in kept] + added
    return replace(output, manifest=output.manifest | {"shards": shards})


def write_output(inputs: list[Path], outputs: list[Path], log: Path | None = None) -> None:
    """The arguments are a job's. The run's pool calls this, and holds the machine's lock."""
    with _naming(outputs[0], log):
        stamps = Stamps(read_header().run)
        output = _of_inputs(find_output(str(outputs[0].relative_to(stamps.folder))), inputs, stamps.folder)
        produce(output, stamps, Results(output.manifest, RESULTS))


def write_archive(run: Path, path: Path, log: Path | None = None) -> None:
    from kernelsweep.outputs.archive.contents import archive_members
    from kernelsweep.outputs.archive.opening import shard_paths
    from kernelsweep.outputs.archive.pack import pack
    from kernelsweep.outputs.earlier_runs import keep_replaced_archive

    with _naming(path, log):
        lock_machine(shared=True)  # it would disturb a measurement from another folder
        results = Results.load(run)
        members = archive_members(results, read_header().files)
        keep_replaced_archive(path, shard_paths(results))
        pack(results, members, path)
        say(f"the archive is {path} ({len(members):,} files, {path.stat().st_size / 2**20:.1f} MiB)")
