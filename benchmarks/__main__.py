import argparse
import platform
import tempfile
from pathlib import Path

import psutil

from benchmarks import comparison, feed, loaders, marts, odbc, pages, questions, year

SUITES = {
    "loaders": loaders,
    "comparison": comparison,
    "odbc": odbc,
    "year": year,
    "feed": feed,
    "marts": marts,
    "pages": pages,
    "questions": questions,
}

parser = argparse.ArgumentParser(
    "python -m benchmarks", description="Needs about 20 GB of disk. Close other programs first."
)
parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES))
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument(
    "--folder", type=Path, help="Keeps the installations that are slow to make, for reuse."
)
arguments = parser.parse_args()

memory = psutil.virtual_memory().total / 2**30
print(f"{platform.system()} on {platform.machine()}, {psutil.cpu_count()} cores, {memory:.0f} GiB")
with tempfile.TemporaryDirectory() as scratch:
    for name in arguments.only:
        kept = arguments.folder if name in ("marts", "pages", "questions") else None
        SUITES[name].run(Path(kept or scratch).resolve(), arguments.repeats)
