"""An invented company whose true history is known, and the files that ADP would give of it.

Each story states its truth outright; nothing here works a history out from rows.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from hr_platform_tests.marts.snapshots import row

LONG_AGO = date(2010, 1, 1)
FIRST_EVENT = date(2025, 2, 1)
NEVER = date.max
# Each payroll company has a department of its own under the code Z.
DESCRIPTIONS = {
    ("Y", "AAA"): "Front desk",
    ("Y", "BBB"): "FRONT  DESK",
    ("Z", "AAA"): "Finance",
    ("Z", "BBB"): "Assembly",
}


def days(count):
    return timedelta(days=count)


def last_weekday(month_end):
    return max(day for day in (month_end - days(n) for n in range(3)) if day.weekday() < 5)


def stands_for(snapshot, snapshot_days):
    """The day on which the undated comings and goings of a snapshot count."""
    month_end = snapshot.replace(day=1) - days(1)
    before = [day for day in snapshot_days if day < snapshot]
    is_late_closing = snapshot.day <= 3 and before and max(before) < last_weekday(month_end)
    return month_end if is_late_closing else snapshot


@dataclass
class Stint:
    start: date
    end: date = NEVER
    began: str = "hire"
    ended: str = "separation"
    reason: str = ""


@dataclass
class Life:
    stints: list[Stint]
    # The person's rows in the file of a given day, as keywords of `row`.
    exported: Callable[[date], list[dict]]
    # The day from which they are in their second department, location and company.
    moved: date = NEVER
    # The day from which another person manages them.
    new_manager: date = NEVER


class Person:
    """One story, with dates that do not depend on which snapshots there are."""

    def __init__(self, number, seed, snapshot_days, story, before):
        dice = random.Random(f"{seed}-{number}")
        self.id = f"A{number}"
        self.snapshot_days = snapshot_days
        # The people made before this one, since some stories are about a colleague.
        self.before = before
        self.hired = LONG_AGO + days(dice.randrange(5000))
        self.event = FIRST_EVENT + days(dice.randrange(150))
        self.entered = self.event + days(dice.choice([-20, 0, 0, 3, 20, 45]))
        self.short, self.long = days(dice.randrange(4)), days(dice.randrange(110, 150))
        self.reason = dice.choice(["QUIT", "FIRED", "OTHER"])
        self.first, self.second = (
            {
                "department": dice.choice("WXYZ"),
                "location": dice.choice("NS"),
                "company": dice.choice(["AAA", "BBB"]),
            }
            for _ in range(2)
        )
        self.life = story(self)

    def seen(self, day):
        return min(snapshot for snapshot in self.snapshot_days if snapshot >= day)

    def rows(self, day):
        usual = {"hire": self.hired, **self.first}
        jobs = [usual | values for values in self.life.exported(day)]
        return [
            row(self.id, **job, described=DESCRIPTIONS.get((job["department"], job["company"]), ""))
            for job in jobs
        ]

    def is_employed(self, day):
        return any(stint.start <= day < stint.end for stint in self.life.stints)

    def place(self, day):
        place = self.second if day >= self.life.moved else self.first
        return (
            place | {"department": f"{place['company']}/Z"} if place["department"] == "Z" else place
        )

    def exit_row(self, day):
        return {"term": self.event, "reason": self.reason} if day >= self.entered else {}

    def other_position(self, start):
        return {"position": f"Q-{self.id}", "hire": start, **self.second}

    def stays(self):
        return Life([Stint(self.hired)], lambda day: [{"status": ["Active", "Leave"][day.day % 2]}])

    def moves(self):
        return Life(
            [Stint(self.hired)],
            lambda day: [self.second if day >= self.event else {}],
            moved=self.seen(self.event),
        )

    def left_before_the_first_file(self):
        end = self.event - days(200)
        stint = Stint(self.hired, end, reason=self.reason)
        return Life([stint], lambda day: [{"term": end, "reason": self.reason}])

    def is_hired(self):
        return Life([Stint(self.event)], lambda day: [{"hire": self.event}] * (day >= self.entered))

    def leaves(self):
        stint = Stint(self.hired, self.event, reason=self.reason)
        return Life([stint], lambda day: [self.exit_row(day)])

    def comes_and_goes(self):
        start = self.event - self.long + days(100)
        return Life(
            [Stint(start, self.event, reason=self.reason)],
            lambda day: [{"hire": start} | self.exit_row(day)] * (day >= start),
        )

    def transfers(self):
        start = self.event + self.short
        new = self.other_position(start)
        return Life(
            [Stint(self.hired)],
            lambda day: [self.exit_row(day)] + [new] * (day >= self.entered + days(9)),
            moved=start,
        )

    def takes_a_second_job(self):
        job = self.other_position(self.event) | {"term": self.event + self.long}
        return Life([Stint(self.hired)], lambda day: [{}] + [job] * (day >= self.entered))

    def is_rehired(self):
        back = self.event + self.long

        def exported(day):
            kept = self.exit_row(day) if self.short.days % 2 else {}
            return [kept | self.second | {"rehire": back} if day >= back else self.exit_row(day)]

        stints = [Stint(self.hired, self.event, reason=self.reason), Stint(back, began="rehire")]
        return Life(stints, exported, moved=back)

    def vanishes(self):
        end = stands_for(self.seen(self.event), self.snapshot_days)
        stint = Stint(self.hired, end, ended="vanished")
        return Life([stint], lambda day: [{}] * (day < self.event))

    def leaves_undated(self):
        left = {"status": "Terminated", "reason": self.reason}
        stint = Stint(self.hired, self.seen(self.event), reason=self.reason)
        return Life([stint], lambda day: [left if day >= self.event else {}])

    def is_acquired(self):
        stint = Stint(self.seen(self.event), began="appeared")
        return Life([stint], lambda day: [{}] * (day >= self.event))

    def never_shows(self):
        return Life([], lambda day: [{"hire": self.event} | self.exit_row(day)])

    def withdraws_notice(self):
        until = self.event + self.long
        return Life([Stint(self.hired)], lambda day: [self.exit_row(day) if day < until else {}])

    def has_start_corrected(self):
        wrong = self.event + days(25 * (self.short.days - 1))
        return Life(
            [Stint(self.event)],
            lambda day: [{"hire": self.event if day >= self.event + self.long else wrong}],
        )

    def drops_out_of_some_files(self):
        until = self.event + days(40)
        return Life([Stint(self.hired)], lambda day: [{}] * (not self.event <= day < until))

    def is_renewed(self):
        entered = max(self.entered, FIRST_EVENT)
        return Life(
            [Stint(self.hired)], lambda day: [{"hire": self.event} if day >= entered else {}]
        )

    def gets_a_second_rehire_date(self):
        back = self.hired + days(100)
        return Life(
            [Stint(back, began="rehire")],
            lambda day: [{"rehire": self.event if day >= self.event else back}],
        )

    def takes_over_the_seat(self):
        """Of the person before, who vanishes."""
        holder = self.before[-1]
        seat = {"position": f"P-{holder.id}", "hire": holder.event}
        return Life([Stint(holder.event)], lambda day: [seat] * (day >= holder.event))

    def reports_to_the_reused_seat(self):
        holder = self.before[-2]
        return Life(
            [Stint(self.hired)],
            lambda day: [{"manager": f"P-{holder.id}"}],
            new_manager=self.seen(holder.event),
        )

    def follows_the_manager(self):
        """The person before, who transfers."""
        manager = self.before[-1]
        return Life(
            [Stint(self.hired)], lambda day: [{"manager": manager.rows(day)[-1]["PositionID"]}]
        )

    def has_start_blanked(self):
        return Life([Stint(self.hired)], lambda day: [{"hire": None} if day >= self.event else {}])

    def never_has_a_start(self):
        start = stands_for(self.seen(self.event), self.snapshot_days)
        return Life(
            [Stint(start, began="appeared")], lambda day: [{"hire": None}] * (day >= self.event)
        )

    def has_termination_date_blanked(self):
        blanked = self.event + self.long
        return Life(
            [Stint(self.hired, self.event, reason=self.reason)],
            lambda day: [{"status": "Terminated"} if day >= blanked else self.exit_row(day)],
        )

    def is_terminated_before_starting(self):
        start = self.event + days(5)
        entered = max(self.entered, FIRST_EVENT)
        return Life(
            [], lambda day: [{"hire": start} | (self.exit_row(day) if day >= entered else {})]
        )


# The stories that an export of active workers can tell.
ACTIVE_ONLY = (
    Person.stays,
    Person.moves,
    Person.is_hired,
    Person.vanishes,
    Person.is_acquired,
    Person.has_start_corrected,
    Person.drops_out_of_some_files,
    Person.is_renewed,
    Person.gets_a_second_rehire_date,
    Person.vanishes,
    Person.takes_over_the_seat,
    Person.reports_to_the_reused_seat,
    Person.has_start_blanked,
    Person.never_has_a_start,
)
STORIES = (
    *ACTIVE_ONLY,
    Person.left_before_the_first_file,
    Person.leaves,
    Person.comes_and_goes,
    Person.transfers,
    Person.follows_the_manager,
    Person.takes_a_second_job,
    Person.is_rehired,
    Person.leaves_undated,
    Person.never_shows,
    Person.withdraws_notice,
    Person.has_termination_date_blanked,
    Person.is_terminated_before_starting,
)


def company(seed, snapshot_days, stories=STORIES):
    people = []
    for number, story in enumerate(stories * 14):
        people.append(Person(number, seed, snapshot_days, story, people[-2:]))
    return people


def files_of(people, snapshot_days):
    return {day: [each for person in people for each in person.rows(day)] for day in snapshot_days}
