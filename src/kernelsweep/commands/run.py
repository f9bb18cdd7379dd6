"""Run the sweep of this working copy: Snakemake, with config keys as plain words."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.core.errors import UserError

# The options that this command does not know are Snakemake's, so cli.py hands over every word.
TAKES_RAW_WORDS = True

_KEY = re.compile(r"\+{0,2}\w[\w.-]*=")
_OPTION_WITH_KEYS = re.compile(r"--(res|resources|default-res\S*|set-\S+|groups|group-components|batch)")
_OPTION_OF_FOLDER = re.compile(r"-s|-d|--(snakefile|directory)(=.*)?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="WORD",
        help="config keys, such as sweep=smoke algorithms=[saxpy]; targets, such as archive (default: all); "
        "and any of Snakemake's options, such as --cores 8, --dry-run or --configfile FILE",
    )


def _sort_words(words: Sequence[str]) -> tuple[list[Path], list[str], list[str]]:
    """The config files, the overrides, and what is left for Snakemake."""
    files: list[Path] = []
    overrides: list[str] = []
    rest: list[str] = []
    option = ""  # the last one, which takes the words that follow it
    for word in words:
        if word.startswith("--configfile="):
            option, word = word.split("=", 1)
        if overrides and overrides[-1].count("[") > overrides[-1].count("]"):
            overrides[-1] += f" {word}"  # the shell has cut `[a, b]` in two
        elif word.startswith("-"):
            option = word
            if option not in ("--config", "-C", "--configfile", "--configfiles"):
                rest.append(word)
        elif option == "--configfile":
            files.append(Path(word))
            option = ""
        elif _KEY.match(word) and not _OPTION_WITH_KEYS.fullmatch(option):
            overrides.append(word)
        elif option == "--configfiles":
            files.append(Path(word))
        else:
            rest.append(word)
    return files, overrides, rest


def run(options: argparse.Namespace) -> int:
    from kernelsweep.planning.config import merge_layers, parse_overrides
    from kernelsweep.planning.typed import read_file

    files, overrides, rest = _sort_words(options.words)
    keys = merge_layers([*map(read_file, files), parse_overrides(overrides)])
    if not Path("Snakefile").is_file() and not any(map(_OPTION_OF_FOLDER.fullmatch, rest)):
        raise UserError("there is no Snakefile here; `kernelsweep init DIR` lays out a working copy")

    from snakemake.cli import main

    # The workflow reads its targets from here, since Snakemake tells it those only later.
    sys.argv = ["snakemake", *rest, "--config", f"hydra={json.dumps(keys)}"]
    try:
        main(sys.argv[1:])
    except SystemExit as end:
        return int(end.code or 0)
    return 0
