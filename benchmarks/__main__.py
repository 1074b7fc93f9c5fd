"""Runs the benchmarks. Other options, such as -k EXPRESSION, go to pytest."""

import argparse
import compileall
import os
import sys
from pathlib import Path

import pytest

from benchmarks.options import add_options

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__, allow_abbrev=False)
add_options(parser.add_argument)
parser.add_argument("--generate", action="store_true", help="only write the inputs")
parser.add_argument("--list", action="store_true", help="only name the cases")
options, rest = parser.parse_known_args()
if options.write and options.size == "tiny":
    parser.error("the tiny size is untimed, so there is nothing to write")
if options.ratings and not options.ratings.exists():
    parser.error(f"{options.ratings} does not exist")

arguments = [
    str(Path(__file__).parent),
    "-q",
    "--tb=short",
    f"--size={options.size}",
    f"--data={options.data}",
]
arguments += [f"--ratings={options.ratings}"] if options.ratings else []
flags = {
    "--all": options.all,
    "--write": options.write,
    "--setup-only": options.generate,
    "-Wignore:Benchmark fixture was not used": options.generate,
    "--collect-only": options.list,
    "--benchmark-disable": options.size == "tiny",
    "--benchmark-quiet": True,
}
if options.size != "tiny":
    # With every library's compiled kernels in one folder, a turn that compiled is easy to notice.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(options.data.resolve() / "kernels"))
# pip gives an installed package its bytecode, but a checkout may have none.
for folder in ("fasteval", "benchmarks"):
    compileall.compile_dir(Path(__file__).parent.parent / folder, quiet=1)
sys.exit(pytest.main([*arguments, *(flag for flag, wanted in flags.items() if wanted), *rest]))
