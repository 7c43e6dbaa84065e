"""An invented company whose hires and exits are known, and its export of any day."""

import random
from dataclasses import dataclass, replace
from datetime import date, timedelta

from hr_platform_tests.roster import person

JANUARY, FEBRUARY, MARCH = date(2025, 1, 31), date(2025, 2, 28), date(2025, 3, 31)


@dataclass(frozen=True)
class Worker:
    number: int
    hired: date
    left: date | None = None
    rehired: date | None = None

    def is_employed(self, day):
        is_back = self.rehired and self.rehired <= day
        return self.hired <= day and bool(is_back or not self.left or day < self.left)

    def row(self, day):
        is_back = self.rehired and self.rehired <= day
        has_left = self.left and self.left <= day and not is_back
        return person(
            self.number,
            {
                "Position Status": "Terminated" if has_left else "Active",
                "Hire Date": written(self.hired),
                "Rehire Date": written(self.rehired) if is_back else "",
                "Termination Date": written(self.left) if has_left else "",
                "Termination Reason Code": ["QUIT", "FIRED", "END"][self.number % 3]
                if has_left
                else "",
                "Location Code": f"L{self.number % 4}",
            },
        )


def written(day):
    return f"{day:%m/%d/%Y}"


def workers(size=100, seed=1):
    """`size` people from earlier years. From July 2024, each month has hires and exits."""
    dice = random.Random(seed)
    everyone = [
        Worker(number, date(2012, 1, 1) + timedelta(days=dice.randrange(4300)))
        for number in range(1, size + 1)
    ]
    leaving = iter(dice.sample(range(size), size))
    for month in range(6, 30):
        first = date(2024 + month // 12, month % 12 + 1, 1)
        for _ in range(size // 50):
            index = next(leaving)
            left = first + timedelta(days=dice.randrange(28))
            everyone[index] = replace(everyone[index], left=left)
        for _ in range(3 * size // 100):
            everyone.append(Worker(len(everyone) + 1, first + timedelta(days=dice.randrange(28))))
    return everyone


def export_of(everyone, day):
    return [each.row(day) for each in everyone if each.hired <= day]


def changed(rows, cells, where=lambda index, row: True):
    """The rows with other cells. A cell may be a function of its row."""
    return [
        row | {name: new(row) if callable(new) else new for name, new in cells.items()}
        if where(index, row)
        else row
        for index, row in enumerate(rows)
    ]
