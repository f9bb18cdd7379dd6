"""Write one variant as a folder that builds, checks and times itself without Python."""

import argparse
import shlex
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The program prints the median of up to 1,001 calls with warm caches and restored inputs. An output "
        "that only `invariants` judge is compared with the exported call's, to half its digits. A module "
        "fits one size and one kind of device, including a CPU's thread count. Outputs of bfloat16, 8-bit "
        "floats or complex numbers cannot be exported."
    )
    parser.add_argument("algorithm", help="a folder of kernels/")
    parser.add_argument("--backend", required=True, help="such as taichi_aot_cpu")
    parser.add_argument("--size", required=True, help="such as 1048576, 1e6 or 2^20")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--variant", default="", help="default: tuned")
    parser.add_argument("--case", default="", help="default: the spec's first")
    parser.add_argument("--width", type=int, help="bits of an element (default: 32)")
    parser.add_argument("--dtype", default="", help="the elements' type, in place of --width")
    parser.add_argument("--cores", default="all", help="threads on a CPU (default: all)")


def run(options: argparse.Namespace) -> int:
    from kernelsweep.commands.export.choice import Choice, job_for
    from kernelsweep.commands.export.folder import export, require_unused

    folder = options.out.expanduser()
    require_unused(folder)
    chosen = ("algorithm", "backend", "size", "variant", "case", "width", "dtype", "cores")
    job, header = job_for(Choice(**{name: getattr(options, name) for name in chosen}))
    export(job, header, folder)
    print(f"Wrote {folder}. To build, check and time it: make -C {shlex.quote(str(folder))} run")
    return 0
