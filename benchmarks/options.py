"""The options that `python -m benchmarks` and `pytest benchmarks` share."""

import tempfile
from pathlib import Path


def add_options(add):
    add(
        "--size",
        choices=["tiny", "small", "full"],
        default="small",
        help="tiny: 20k rows, untimed. small (the default): up to 1M rows. full: the sizes of the targets",
    )
    add(
        "--data",
        type=Path,
        default=Path(tempfile.gettempdir(), "fasteval-benchmarks"),
        help="the folder for generated inputs, which are kept for the next run",
    )
    add("--ratings", type=Path, help="time evaluate, score and describe on this dump instead")
    add("--all", action="store_true", help="include the billion-row run and Spark")
    add("--write", action="store_true", help="replace the tables in docs/performance.md and the README")
