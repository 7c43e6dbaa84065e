"""However an export is spoiled, it is held or it leaves the closed months nearly as they were."""

import os
import random
import re
from collections import Counter
from datetime import date, timedelta

from hr_platform.adp.comparison import Comparer
from hr_platform.adp.export import read_export
from hr_platform.adp.headers import ReadOptions
from hr_platform.config import Holds
from hr_platform.readers.limits import UnreadableFile
from hr_platform_tests.company import FEBRUARY, JANUARY, MARCH, export_of, workers
from hr_platform_tests.roster import SCHEMA, as_csv

EVERYONE = workers()
GOOD = export_of(EVERYONE, MARCH)
COLUMNS = [
    *("Associate ID", "Position ID", "Position Status"),
    *("Hire Date", "Rehire Date", "Termination Date"),
    *("Last Name", "Payroll Company Code", "Home Department Code"),
]
# What the default thresholds let pass as corrections, in a company of this size.
A_FEW = 6
CASES = int(os.environ.get("HR_TEST_SPOILED_EXPORTS", "60"))


def each_cell(change):
    return lambda cells, dice: list(map(change, cells))


def year_moved(cells, dice):
    years = dice.choice([-4, -1, 1, 4])
    return [re.sub(r"\d{4}$", lambda year: str(int(year[0]) + years), cell) for cell in cells]


SPOILS = {
    "emptied": each_cell(lambda cell: ""),
    "masked": each_cell(lambda cell: re.sub(r"\w", "X", cell)),
    "cut short": each_cell(lambda cell: cell[:-1]),
    "prefixed": each_cell(lambda cell: cell and "0" + cell),
    "in lower case": each_cell(str.lower),
    "day and month swapped": each_cell(lambda cell: re.sub(r"^(..)/(..)", r"\2/\1", cell)),
    "in another year": year_moved,
    "filled down": lambda cells, dice: [max(cells)] * len(cells),
    "sorted": lambda cells, dice: sorted(cells),
    "shuffled": lambda cells, dice: dice.sample(cells, len(cells)),
    "slid by a row": lambda cells, dice: cells[1:] + cells[:1],
    "from another column": lambda cells, dice: [
        row[name] for name in dice.sample(COLUMNS, 1) for row in GOOD
    ],
}


def spoiled(dice):
    """A description, and March's rows with one column or their order spoiled."""
    kind = dice.random()
    if kind < 0.1:
        day = MARCH + timedelta(days=dice.randrange(-270, 400))
        return f"the file of {day}", export_of(EVERYONE, day)
    if kind < 0.15:
        return "rows shuffled", dice.sample(GOOD, len(GOOD))
    column, spoil = dice.choice(COLUMNS), dice.choice(list(SPOILS))
    cells = SPOILS[spoil]([row[column] for row in GOOD], dice)
    share = dice.choice([1, 1, 0.5, 0.2])
    rows = [
        row | {column: cell} if dice.random() < share else row
        for row, cell in zip(GOOD, cells, strict=True)
    ]
    return f"{column} {spoil} in {share:.0%} of the rows", rows


def read(rows, day):
    export = read_export(SCHEMA, as_csv(rows), ReadOptions(), day)
    return export, Comparer(SCHEMA, export, day, Holds())


def truth(month):
    last = (month + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    return (
        sum(each.is_employed(last) for each in EVERYONE),
        sum(month <= each.hired <= last for each in EVERYONE),
        sum(month <= (each.left or date.max) <= last for each in EVERYONE),
    )


def test_a_spoiled_export_is_held_or_harmless(marts_of):
    before = {day: read(export_of(EVERYONE, day), day) for day in (JANUARY, FEBRUARY)}
    snapshots = {day: export.rows.to_dicts() for day, (export, _) in before.items()}
    outcomes, wrong = Counter(), {}
    for seed in range(CASES):
        description, rows = spoiled(random.Random(seed))
        try:
            export, comparer = read(rows, MARCH)
        except UnreadableFile:
            continue
        reasons = comparer.with_earlier(before[FEBRUARY][1].file).reasons
        is_held = bool(reasons or export.faults.height or export.file_faults)
        outcomes[is_held] += 1
        if is_held or rows == GOOD:
            continue
        months = marts_of(snapshots | {MARCH: export.rows.to_dicts()}).read("fct_workforce_month")
        assert months["month_start"].min() <= JANUARY, description
        for month in months.iter_rows(named=True):
            hires, exits = (
                month["hires"] + month["appeared"],
                month["separations"] + month["vanished"],
            )
            found, true = (month["closing_headcount"], hires, exits), truth(month["month_start"])
            if max(abs(a - b) for a, b in zip(found, true, strict=True)) > A_FEW:
                wrong[description] = (month["month_start"], found, true)

    assert not wrong, wrong
    assert min(outcomes[True], outcomes[False]) > CASES // 5
