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
    from kernelsweep.planning.plan import recorded_plan

    with open_run(run_path(options.name)) as results:
        chosen = set()
        if options.words:
            chosen = {
                job.shard
                for job in recorded_plan(results.manifest, results.shards).select(options.words).jobs
            }
            # The roofs come along, since a rate above them is a reason for doubt.
            shards = [
                each["shard"]
                for each in results.shards
                if each["shard"] in chosen or each["algorithm"] == "roof"
            ]
            results = results.part(results.manifest | {"shards": shards})
        print(answer(results, chosen))
    return 0
