"""An invented company that is simulated day by day, and that writes down the truth each evening.

ADP does not date a change of job, so those happen on the days of the exports. Hires and exits
happen on any day.
"""

import calendar
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import count

from hr_platform_tests.marts.simulation import days
from hr_platform_tests.marts.snapshots import row

FIRST_EXPORT, LAST_EXPORT = date(2024, 12, 31), date(2026, 2, 17)
CONTRACTORS = ("CONT", "1099", "ct3p")
# By the marts' name: the export's name, and the values.
JOBS = {
    "department_code": ("department", ["W", "X", "Y", "Z"]),
    "location_code": ("location", ["N", "S"]),
    "payroll_company_code": ("company", ["AAA", "BBB"]),
    "cost_center_code": ("CostCenterCode", ["10", "20", "30"]),
    "job_function_code": ("JobFunctionCode", ["OPS", "COM"]),
    "business_unit": ("business_unit", ["Retail", "Trade", None]),
    "cost_pool": ("cost_pool", ["Fixed", "Variable", None]),
    "union": ("union", [True, False, None]),
    "reviewed": ("reviewed", [date(2024, 3, 1), date(2024, 9, 1), None]),
}
OPEN = [*JOBS, "job_title", "worker_category", "manager_person_id", "tenure_band"]
RESTRICTED = ["gender", "age_band", "rating"]
TENURE = {10: "10 years or more", 5: "5 to 9 years", 3: "3 to 4 years", 1: "1 to 2 years"}
AGES = {65: "65 or over", 55: "55 to 64", 45: "45 to 54", 35: "35 to 44", 25: "25 to 34"}


@dataclass(eq=False)
class Position:
    id: str
    holder: "Worker"
    hired: date
    values: dict
    manager: "Position | None" = None


@dataclass(eq=False)
class Worker:
    id: str
    traits: dict
    # The live ones, with the main one first.
    positions: list = field(default_factory=list)
    # The start of their unbroken employment, or None while they are no employee.
    since: date | None = None
    has_worked: bool = False
    last_manager: "Worker | None" = None


class Organisation:
    def __init__(self, seed, size=70, exports=30):
        self.dice = dice = random.Random(seed)
        self.numbers = count(1)
        self.workers, self.positions, self.files = [], [], {}
        # For each day: each employee's attributes, each worker's manager, and what happened.
        self.employees, self.managers, self.events = {}, {}, defaultdict(list)
        self.stories = Counter()
        span = [FIRST_EXPORT + days(n) for n in range((LAST_EXPORT - FIRST_EXPORT).days + 1)]
        export_days = {FIRST_EXPORT, LAST_EXPORT, *dice.sample(span, exports), date(2025, 7, 1)}
        for _ in range(size):
            self.day = date(2024, 10, 1) - days(dice.randrange(4400))
            self.hire()
        for self.day in [FIRST_EXPORT - days(n) for n in range(31, 0, -1)] + span:
            if self.day > FIRST_EXPORT:
                self.live_a_day(self.day in export_days)
            self.write_down()
            if self.day in export_days:
                self.files[self.day] = [self.exported(each) for each in self.positions]

    def live_a_day(self, has_export):
        dice, exported = self.dice, max(self.files)
        # Whatever happens to someone is a week or more after the last thing that did.
        recent = {who for n in range(8) for who, _ in self.events[self.day - days(n)]}
        settled = [
            each
            for each in self.workers[1:]
            if each.positions
            and each.id not in recent
            and all(position.hired <= exported for position in each.positions)
        ]
        dice.shuffle(settled)
        stories = [self.leave] * (dice.random() < 0.08)
        if has_export:
            stories += [self.convert, self.convert_to_a_new_position, self.transfer, self.promote]
            stories += [self.retitle, self.change_hours, self.take_a_second_job, self.reorganise]
            stories += [self.change_primary, self.review_pay, self.move]
        for story, worker in zip(stories, settled, strict=False):
            is_busy = any(who == worker.id for who, _ in self.events[self.day])
            if not is_busy and story(worker) is not False:
                self.stories[story.__name__] += 1
                self.events[self.day].append((worker.id, None))
        if dice.random() < 0.1:
            self.hire()

    def new_position(self, worker, hired, **values):
        dice = self.dice
        job = {name: dice.choice(choices) for name, choices in JOBS.values()} | {
            "title": dice.choice(["Clerk", "Engineer", "Planner"]),
            "category": dice.choice(["F", "F", "P"]),
            "fte": dice.choice([Decimal(1), Decimal(1), Decimal("0.6"), None]),
            "annual_pay": Decimal(dice.randrange(3_000_000, 9_000_000)) / 100,
            "currency": dice.choice(["USD", "USD", "CAD"]),
            "job_change_reason": "New Hire",
        }
        position = Position(f"P{next(self.numbers)}", worker, hired, job | values)
        position.manager = self.any_manager()
        self.positions.append(position)
        worker.positions.append(position)
        return position

    def any_manager(self):
        live = [each.positions[0] for each in self.workers[:25] if each.positions]
        return self.dice.choice(live) if live else None

    def hire(self):
        traits = {
            "gender": self.dice.choice(["Female", "Male", None]),
            "birth_year": self.dice.choice([1960, 1971, 1980, 1985, 1991, 2001, None]),
            "rating": Decimal(self.dice.randrange(1, 4)),
        }
        worker = Worker(f"A{next(self.numbers)}", traits)
        is_contractor = self.dice.random() < 0.2
        category = {"category": self.dice.choice(CONTRACTORS)} if is_contractor else {}
        self.new_position(worker, self.day, **category)
        self.workers.append(worker)
        if not is_contractor:
            self.join(worker)

    def join(self, worker):
        self.events[self.day] += [
            (worker.id, "hires"),
            *[(worker.id, "rehires")] * worker.has_worked,
        ]
        worker.since, worker.has_worked = self.day, True

    def separate(self, worker, *, is_voluntary=False):
        self.events[self.day].append((worker.id, "separations"))
        self.events[self.day] += [(worker.id, "voluntary_exits")] * is_voluntary
        worker.since = None

    def leave(self, worker):
        """Their team goes on reporting to the position that they left."""
        reason, flag = self.dice.choice(["QUIT", "FIRED", "OTHER"]), self.dice.random() < 0.5
        for position in worker.positions:
            position.values |= {"term": self.day, "reason": reason, "voluntary": flag}
        worker.positions = []
        if worker.since:
            self.separate(worker, is_voluntary=reason == "QUIT" or (reason == "OTHER" and flag))

    def convert(self, worker):
        if len(worker.positions) > 1:
            return False
        worker.positions[0].values["category"] = "CONT" if worker.since else "F"
        return self.separate(worker) if worker.since else self.join(worker)

    def convert_to_a_new_position(self, _):
        recent = {who for n in range(8) for who, _ in self.events[self.day - days(n)]}
        contractors = [
            each
            for each in self.workers
            if each.positions and not each.since and each.id not in recent
            if each.positions[0].hired <= max(self.files)
        ]
        if not contractors:
            return False
        self.replace_position(worker := self.dice.choice(contractors))
        return self.join(worker)

    def transfer(self, worker):
        """Only for those whose every day so far was in the position, since it keeps its start."""
        if len(worker.positions) > 1 or worker.since != worker.positions[0].hired:
            return False
        return self.replace_position(worker)

    def replace_position(self, worker):
        old = worker.positions.pop()
        old.values |= {"term": self.day}
        self.new_position(worker, old.hired, job_change_reason="Transfer")

    def promote(self, worker):
        values = worker.positions[0].values
        values |= {"title": f"Senior {values['title']}", "job_change_reason": "Promotion"}
        values["annual_pay"] += 5000
        self.events[self.day] += [(worker.id, "promotions")] * bool(worker.since)

    def retitle(self, worker):
        values = worker.positions[0].values
        values |= {"title": f"{values['title']} II", "job_change_reason": "Reorganization"}

    def change_hours(self, worker):
        worker.positions[-1].values["fte"] = Decimal(self.dice.choice(["0.25", "0.5", "0.8"]))

    def review_pay(self, worker):
        worker.positions[-1].values["annual_pay"] += Decimal("1234.56")
        worker.traits["rating"] += 1

    def move(self, worker):
        name, choices = self.dice.choice(list(JOBS.values()))
        worker.positions[0].values[name] = self.dice.choice(choices)

    def take_a_second_job(self, worker):
        if not worker.since or len(worker.positions) > 1:
            return False
        return self.new_position(worker, self.day, job_change_reason="Additional Job")

    def change_primary(self, _):
        """It reads no reason as a promotion, although an old one may still stand on the row."""
        recent = {who for who, _ in self.events[self.day]}
        holders = [each for each in self.workers if len(each.positions) > 1]
        if not (holders := [each for each in holders if each.id not in recent]):
            return False
        worker = self.dice.choice(holders)
        self.events[self.day].append((worker.id, None))
        return worker.positions.reverse()

    def reorganise(self, worker):
        """A whole team gets another manager and department, which may close a loop."""
        old, new = worker.positions[0].manager, self.any_manager()
        exported = {each["PositionID"] for each in self.files[max(self.files)]}
        department = self.dice.choice(JOBS["department_code"][1])
        for position in (each for one in self.workers[1:] for each in one.positions):
            if position.manager is old and position.id in exported:
                position.manager = new
                position.values["department"] = department

    def exported(self, position):
        worker = position.holder
        return row(
            worker.id,
            position.id,
            hire=position.hired,
            manager=position.manager.id if position.manager else "",
            primary_position=position in worker.positions[:1] if worker.positions else None,
            **position.values,
            **worker.traits,
        )

    def write_down(self):
        for worker in (each for each in self.workers if each.positions):
            manager = worker.positions[0].manager
            worker.last_manager = manager and manager.holder
        self.managers[self.day] = {e.id: e.last_manager and e.last_manager.id for e in self.workers}
        self.employees[self.day] = {e.id: self.truth_of(e) for e in self.workers if e.since}

    def truth_of(self, worker):
        main, day, since = worker.positions[0].values, self.day, worker.since
        anniversary = since.month, min(since.day, calendar.monthrange(day.year, since.month)[1])
        years = day.year - since.year - ((day.month, day.day) < anniversary)
        born = worker.traits["birth_year"]
        pay = Counter()
        for position in worker.positions:
            pay[position.values["currency"]] += position.values["annual_pay"]
        return {column: main[name] for column, (name, _) in JOBS.items()} | {
            "job_title": main["title"],
            "worker_category": main["category"],
            "manager_person_id": self.managers[day][worker.id],
            "tenure_band": next((TENURE[n] for n in TENURE if years >= n), "Under 1 year"),
            "gender": worker.traits["gender"],
            "rating": worker.traits["rating"],
            "age_band": born and next((AGES[n] for n in AGES if day.year - born >= n), "Under 25"),
            "fte": sum(each.values["fte"] or 0 for each in worker.positions),
            "pay": pay,
        }

    def ledger(self):
        """Each thing that counts, as its month, person, attributes, measure and amount."""
        for day, employees in list(self.employees.items())[1:]:
            month, before = day.replace(day=1), self.employees[day - days(1)]
            if day == month:
                for person, truth in before.items():
                    yield month, person, truth, "opening_headcount", 1
            for person, truth in employees.items():
                yield month, person, truth, "person_days", 1
                if day == LAST_EXPORT or (day + days(1)).day == 1:
                    yield month, person, truth, "closing_headcount", 1
                    yield month, person, truth, "closing_fte", truth["fte"]
                    for currency, pay in truth["pay"].items():
                        yield month, person, truth, f"pay_{currency}", pay
            for person, measure in self.events[day]:
                is_exit = measure in ("separations", "voluntary_exits")
                if measure:
                    yield month, person, (before if is_exit else employees)[person], measure, 1

    def reporting_lines(self):
        """Each month's people under each of their leaders, as on their last day in it."""
        last_days = {}
        for day, employees in self.employees.items():
            for month in {day.replace(day=1), (day + days(1)).replace(day=1)}:
                last_days |= {(month, person): day for person in employees}
        for (month, person), day in last_days.items():
            line = [person]
            while (manager := self.managers[day][line[-1]]) and manager not in line:
                line.append(manager)
            if month >= FIRST_EXPORT.replace(day=1):
                yield from ((month, person, each, depth) for depth, each in enumerate(line))
