"""Print a run's answer: its ranked tables, or for a large run the headline and what needs attention."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="RUN", help="a run's name, folder or archive")
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="rank the cells that fit every word, such as: gemm n=4096"
    )


def run(options: argparse.Namespace) -> int:
    from kernelsweep.outputs.answer import answer
    from kernelsweep.outputs.archive.frames import run_path
    from kernelsweep.outputs.archive.opening import open_run
    from kernelsweep.outputs.verdict import Ending, summary
    from kernelsweep.planning.plan import recorded_plan

    with open_run(run_path(options.name)) as results:
        jobs = recorded_plan(results.manifest, results.shards).select(options.words).jobs
        # The roofs come along, since a rate above them is a reason for doubt.
        shards = {job.shard for job in jobs}
        shards |= {shard["shard"] for shard in results.shards if shard["algorithm"] == "roof"}
        paths = [path for path in results.manifest["shards"] if path in shards]
        text = answer(results.part(results.manifest | {"shards": paths}), as_tables=bool(options.words))
        by_path = {shard["shard"]: shard for shard in results.shards}
    endings = [Ending(job, by_path[job.shard]["status"], by_path[job.shard]["reason"]) for job in jobs]
    print("\n\n".join(filter(None, [text, "\n".join(summary(endings))])))
    return 0
