"""A feed of 6 million invented contacts in 60 files, beside DuckDB's own copy of them."""

from datetime import datetime
from pathlib import Path

import polars as pl

from benchmarks.measuring import Measured, fresh, in_turn, platform, python, target

FILES, ROWS = 60, 100_000
DECLARATIONS = {
    "append": 'mode = "append"',
    "upsert": 'mode = "upsert"\nkey = ["Id"]\nnewest_by = "Changed"\nsplit_email = "Email"',
}


def run(folder: Path, repeats: int) -> None:
    work, waiting = folder / "work", Path("hr_data/lake/unprocessed/contact")
    installed = fresh(folder / "feed")
    platform(installed, "load", "--no-marts")
    (installed / waiting).mkdir(parents=True)
    for number in range(FILES):
        _contacts(number * ROWS).write_csv(installed / waiting / f"contacts_{number:02}.csv")

    def load(declaration: str) -> Measured:
        # The files have only just been copied, and `load` would wait for them to settle.
        rules = f'[sensor]\nsettle_seconds = 0\n[feeds.Contact]\nfolder = "contact"\n{declaration}'
        (fresh(work, installed) / "hr.toml").write_text(rules, encoding="utf-8")
        return platform(work, "load", "--no-marts")

    copy = ("-m", "benchmarks.sides.duckdb_copy", "x.duckdb", installed / waiting / "*.csv")
    sides = {mode: lambda rules=rules: load(rules) for mode, rules in DECLARATIONS.items()}
    sides["DuckDB's own copy"] = lambda: python(fresh(work), *copy)
    *ours, (_, floor) = in_turn("A feed of 6,000,000 rows in 60 files", sides, repeats).items()
    for mode, result in ours:
        target(f"{mode}, times the copy", result.seconds / floor.seconds, 2)
        target(f"{mode}, MB", result.megabytes, 2000)


def _contacts(start: int) -> pl.DataFrame:
    number = pl.int_range(start, start + ROWS)

    def one_of(count: int, seed: int) -> pl.Expr:
        return number.hash(seed) % count

    return pl.select(
        Id=pl.format("C{}", number.cast(pl.String).str.zfill(8)),
        FirstName=pl.format("First{}", one_of(5_000, 1)),
        LastName=pl.format("Last{}", one_of(50_000, 2)),
        Email=pl.format("contact{}@firm{}.example", number, one_of(300, 3)),
        Phone=pl.format("({}) 555-01{}", one_of(700, 4) + 200, one_of(90, 5) + 10),
        Title=pl.format("Specialist, grade {}", one_of(40, 6)),
        City=pl.format("Town {}", one_of(2_000, 7)),
        Changed=(datetime(2025, 1, 1) + pl.duration(seconds=one_of(30_000_000, 8))).dt.to_string(
            "%Y-%m-%d %H:%M:%S"
        ),
    )
