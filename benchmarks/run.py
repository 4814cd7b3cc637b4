"""Prints each kernel's time beside its plain baseline and the peers that are installed, as Markdown.

python benchmarks/run.py [--backend cpu] [--quick] [--data FOLDER] [equalize detect ...]
"""

import argparse
import importlib
import os
import sys
from pathlib import Path

from measure import Bench

SUITES = (
    "equalize",
    "detect",
    "cells",
    "measurements",
    "sample",
    "align",
    "poses",
    "scans",
    "distances",
    "files",
    "datasets",
    "choice",
    "start",
    "baseline",
    "window",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--quick", action="store_true", help="leave out baselines and peers that take many seconds")
    parser.add_argument(
        "--data",
        default=os.environ.get("VOXLUME_TEST_DATA"),
        help="a folder of cells/, volumes/, pairs/, depth/, fragments/ and sets/ with known answers",
    )
    parser.add_argument("--baseline", help="a folder that holds another version as voxlume/, to time this one against")
    arguments = parser.parse_args()
    sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its synthetic scenes
    bench = Bench(arguments.backend, arguments.quick)
    bench.data = arguments.data and Path(arguments.data)
    bench.baseline = arguments.baseline
    print(f"## {bench.backend}: {bench.kernels.describe()}")
    for suite in arguments.suites or SUITES:
        importlib.import_module(f"bench_{suite}").run(bench)


if __name__ == "__main__":
    main()
