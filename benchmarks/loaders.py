"""One large export into DuckDB: hr-platform, dlt, and DuckDB's own copy."""

from pathlib import Path

from benchmarks.files import export, with_one_small_snapshot
from benchmarks.measuring import Measured, fresh, in_turn, platform, python, target

OURS, DLT, FLOOR = "hr-platform load --no-marts", "dlt", "DuckDB's own copy"


def run(folder: Path, repeats: int) -> None:
    small = _compare(folder, 100_000, repeats)
    target("times dlt", small[OURS].seconds / small[DLT].seconds, 1.5)

    million = _compare(folder, 1_000_000, repeats)
    target("times dlt", million[OURS].seconds / million[DLT].seconds, 1.1)
    target("times the floor", million[OURS].seconds / million[FLOOR].seconds, 3)
    target("MB", million[OURS].megabytes, 1500)

    large = _compare(folder, 5_000_000, repeats)
    target("times 1 million", large[OURS].seconds / million[OURS].seconds, 5.5)
    target("MB", large[OURS].megabytes, 6000)


def _compare(folder: Path, rows: int, repeats: int) -> dict[str, Measured]:
    file, work = export(folder, rows), folder / "work"
    installed = with_one_small_snapshot(fresh(folder / "installed"), file)
    sides = {
        OURS: lambda: platform(fresh(work, installed), "load", "--no-marts", file),
        DLT: lambda: python(fresh(work), "-m", "benchmarks.sides.dlt_copy", work, file),
        FLOOR: lambda: python(fresh(work), "-m", "benchmarks.sides.duckdb_copy", "x.duckdb", file),
    }
    return in_turn(f"{rows:,} rows, {file.stat().st_size / 1e6:,.0f} MB", sides, repeats)
