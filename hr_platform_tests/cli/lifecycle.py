"""A random walk through all that happens to an installation, beside a small model of it.

The model is a list of files with their states, and the set of erased people.
"""

import random
import re
import shutil
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hr_platform_tests.cli.killing import STEPS
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import as_csv, roster
from hr_platform_tests.site import Site

DAYS = ("0131", "0228", "0331")
LEAVERS = {"A2": "Quillfeather", "A3": "Marrowgate", "A4": "Thistlewick"}
DESKS = ("x", "y", "z")
FEED = '[feeds.Desk]\nfolder = "desk"\nmode = "{}"\nkey = ["Id"]\n'
OTHER_RULES = (
    "",
    '[archive]\npattern = "done_{filename}{extension}"',
    '[columns]\n"Location Code" = "Site"\n[holds]\nmax_net_loss = 0.2',
)


@dataclass
class File:
    source: Path
    # Exports have a day and an hour, and a feed's files have rows of desk and person.
    day: str = ""
    hour: int = 0
    rows: tuple = ()
    state: str = "good"

    @property
    def name(self):
        return self.source.name


class Killed(Exception):
    """Raised in place of every durable write from the moment of a kill on."""


class Walk:
    def __init__(self, folder, seed):
        self.dice = random.Random(seed)
        self.site = Site(folder / "site", in_memory=True)
        self.backups, self.saved = folder / "backups", []
        self.mode = self.dice.choice(["append", "upsert", "replace"])
        self.files, self.erased, self.numbers = [], set(), count(1)
        self.story, self.tally = [f"seed {seed}, {self.mode}"], Counter()
        self.configure(person_column=True)
        self.send_export()
        self.send_feed_file()

    def step(self):
        actions = {
            self.send_export: 5,
            self.send_feed_file: 3,
            self.send_again: 1,
            self.release: 3,
            self.withdraw: 3,
            self.erase: 1,
            self.configure: 1,
            self.backfill: 1,
            self.damage: 2,
            self.back_up: 2,
            self.restore: 3,
        }
        (action,) = self.dice.choices(list(actions), list(actions.values()))
        self.tally[action.__name__] += 1
        action()
        self.check()

    # What the model expects.

    def expected_facts(self):
        """Each day's file, and the last names in it."""
        good = [each for each in self.files if each.day and each.state == "good"]
        winners = {each.day: each.name for each in sorted(good, key=lambda each: each.hour)}
        names = {"" if who in self.erased else name for who, name in LEAVERS.items()}
        return {(day, file, name) for day, file in winners.items() for name in names}

    def expected_desks(self):
        good = [each for each in self.files if not each.day and each.state == "good"]
        rows = [(desk, who, each.name) for each in good for desk, who in each.rows]
        if self.mode == "replace":
            rows = [row for row in rows if row[2] == good[-1].name]
        if self.mode == "upsert":
            rows = {row[0]: row for row in rows}.values()
        return sorted(rows)

    def check(self):
        facts = self.site.query(
            "SELECT strftime(TransactionDate, '%m%d'), JobTitleDescription, LastName "
            "FROM hr.FactEmployee JOIN hr.DimDate USING (DateAutoID) "
            f"WHERE AssociateID IN {tuple(LEAVERS)}"
        )
        assert set(facts) == self.expected_facts()
        assert len(facts) == len(LEAVERS) * len({row[0] for row in facts})
        has_table = self.site.query("FROM duckdb_tables() WHERE table_name = 'Desk'")
        desks = self.site.query("SELECT Id, Who, Source FROM hr.Desk") if has_table else []
        assert sorted(desks) == self.expected_desks()
        self.check_no_leak()

    def check_no_leak(self):
        for who in self.erased:
            assert files_holding(self.site.home, LEAVERS[who]) == []

    # What operators do.

    def send_export(self):
        day, hour = self.dice.choice(DAYS), self.dice.choice([6, 9, 12])
        name = f"Staff{next(self.numbers)}x_2025{day}_{hour:02}0000.csv"
        left = {"Position Status": "Terminated", "Termination Date": "01/15/2025"}
        cells = {int(who[1:]): left | {"Last Name": last} for who, last in LEAVERS.items()}
        is_faulty = self.dice.random() < 0.25
        cells[1] = {"Rehire Date": f"no date in {name}" * is_faulty}
        rows = [row | {"Job Title Description": name} for row in roster(6, cells)]
        file = File(self.site.export(name, rows), day, hour, state="held" if is_faulty else "good")
        self.send(file)

    def send_feed_file(self):
        name = f"desks{next(self.numbers)}x.csv"
        people = self.dice.choices([*LEAVERS, "A5"], k=2)
        rows = (*zip(self.dice.sample(DESKS, 2), people, strict=True), (name, "A6"))
        cells = [
            {"Id": desk, "Who": who, "Note": LEAVERS.get(who, "none"), "Source": name}
            for desk, who in rows
        ]
        kept = tuple(row for row in rows if row[1] not in self.erased)
        self.send(File(self.site.export(name, as_csv(cells)), rows=kept))

    def send(self, file):
        self.files.append(file)
        self.run("upload", *(() if file.day else ("--feed", "Desk")), file.source)
        self.do("load")

    def send_again(self):
        if file := self.choose("good", "withdrawn", exports_only=True):
            self.run("upload", file.source)
            self.do("load")

    def release(self):
        if file := self.choose("held", "withdrawn"):
            self.decide(file, "good", "release")

    def withdraw(self):
        if self.dice.random() < 0.3 and (file := self.choose("good", "held", "withdrawn")):
            self.decide(file, "deleted", "withdraw", "--delete")
        elif file := self.choose("good", "held"):
            self.decide(file, "withdrawn", "withdraw")

    def decide(self, file, state, command, *options):
        self.do(command, file.name, "--reason", "a test", *options)
        file.state = state

    def erase(self):
        who = self.dice.choice(list(LEAVERS))
        if self.choose("good", exports_only=True):
            self.do("erase", self.dice.choice([who, who.lower()]), "--yes")
            self.erased.add(who)
            self.take_out_of_the_feed(who)

    def take_out_of_the_feed(self, who):
        """A desk of theirs stays empty: an older row does not get it back."""
        theirs = {desk for desk, holder, _ in self.expected_desks() if holder == who}
        for file in self.files:
            vacated = theirs if self.mode == "upsert" and file.state == "good" else ()
            file.rows = tuple(row for row in file.rows if row[1] != who and row[0] not in vacated)

    def configure(self, person_column=False):
        """The feed may lose its person column, once the lake has seen it, and hr.toml may go."""
        column = 'person_column = "Who"\n' * (person_column or self.dice.random() < 0.7)
        self.site.configure(FEED.format(self.mode) + column + self.dice.choice(OTHER_RULES))
        self.do("load")
        if not person_column and self.dice.random() < 0.3:
            self.story.append("delete hr.toml")
            (self.site.folder / "hr.toml").unlink()

    def backfill(self):
        if self.dice.random() < 0.5:
            self.story.append("delete the warehouse")
            self.site.warehouse.unlink()
        self.do("backfill", *self.dice.choice([(), ("--reread",)]))

    def damage(self):
        folders = ("processed", "processed/desk", "silver/employee_snapshot")
        paths = [self.site.lake / f / name for f in folders for name in self.site.names(f)]
        if paths:
            path, content = self.dice.choice(paths), self.dice.choice([None, b"", b"\r\n"])
            self.story.append(f"damage {path.name} with {content}")
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content and path.read_bytes() + content)
        if self.dice.random() < 0.5:
            self.mend()

    def back_up(self):
        self.story.append(f"back up as {len(self.saved)}")
        copy = shutil.copytree(self.site.home, self.backups / str(len(self.saved)))
        self.saved.append((copy, len(self.files)))

    def restore(self):
        if not self.saved:
            return self.back_up()
        (copy, known), side = self.dice.choice(self.saved), self.dice.choice("wwllr")
        self.story.append(f"restore {side} from {copy.name}")
        if side == "w":
            shutil.copy(copy / self.site.warehouse.name, self.site.warehouse)
        else:
            shutil.rmtree(self.site.lake if side == "l" else self.site.lake / "receipts")
            if side == "l":
                shutil.copytree(copy / "lake", self.site.lake)
            # A file that was only ever held is in no table, so it goes with the lake.
            for file in self.files[known if side == "l" else 0 :]:
                file.state = "forgotten" if file.state == "held" else file.state
            if not (self.site.folder / "hr.toml").exists():
                self.site.configure(FEED.format(self.mode))
        self.do("load")
        return None

    # Running a command, killing it, and following its advice.

    def choose(self, *states, exports_only=False):
        files = [e for e in self.files if e.state in states and (e.day or not exports_only)]
        return self.dice.choice(files) if files else None

    def run(self, *arguments):
        options = () if arguments[0] in ("upload", "verify") else ("--no-marts",)
        result = self.site.run(*arguments, *options, expect=None)
        shown = " ".join(getattr(each, "name", each) for each in arguments)
        brief = re.sub("(?m)^note .*\n", "", result.output)
        self.story.append(f"{shown} -> {result.code}: {brief[:600]}")
        return result

    def do(self, *arguments):
        """Give a command until it is done. A refusal must say why, and following it must help."""
        if was_killed := self.dice.random() < 0.2:
            self.run_and_kill(*arguments)
        for _ in range(3):
            result = self.run(*arguments)
            assert "Unexpected" not in result.output
            if was_killed and "so there is nothing to" in result.output:
                result = self.run("load")
            if result.code == 0 or self.is_only_a_hold(result):
                return
            assert re.search("hr-platform |Restore it|Delete it", result.output)
            self.tally["refusals"] += 1
            was_killed = True
            self.put_back_what_is_lost(result.output)
            self.mend()
        raise AssertionError("following the advice did not help")

    def is_only_a_hold(self, result):
        return result.output.endswith("put it aside with `hr-platform withdraw`.\n")

    def run_and_kill(self, *arguments):
        steps, last = count(), self.dice.randrange(16)

        def counted(method):
            def step(*given, **options):
                if next(steps) >= last:
                    raise Killed
                return method(*given, **options)

            return step

        self.story.append(f"kill before step {last}")
        self.tally["kills"] += 1
        with ExitStack() as patches:
            for owner, name in STEPS:
                patches.enter_context(patch.object(owner, name, counted(getattr(owner, name))))
            self.run(*arguments)

    def mend(self):
        """Do what `verify` says, until it is content."""
        for _ in range(6):
            result = self.run("verify")
            assert "Unexpected" not in result.output
            if result.code == 0:
                return
            if "hr-platform recover" in result.output:
                self.check_no_leak()
                self.run("recover")
                continue
            for path in re.findall(r"(\S+) has none\. Move", result.output):
                (self.site.lake / path).unlink()
            self.put_back_what_is_lost(result.output)
            for command in dict.fromkeys(re.findall("Run `hr-platform ([^`]*)`", result.output)):
                self.run(*command.split())
        raise AssertionError("the cures did not help")

    def put_back_what_is_lost(self, said):
        lost = re.findall(r"(\S+) (?:is gone|has been edited|is not the file)", said)
        for path in dict.fromkeys(lost):
            self.put_back(path)

    def put_back(self, path):
        number = re.search(r"(Staff|desks)\d+x", path)[0]
        file = next(each for each in self.files if each.name.startswith(number))
        self.story.append(f"put {path} back")
        if "/" in path and (not file.day or self.dice.random() < 0.5):
            (self.site.lake / path).parent.mkdir(exist_ok=True)
            shutil.copy(file.source, self.site.lake / path)
        else:
            (self.site.lake / path).unlink(missing_ok=True)
            self.run("load", *(() if file.day else ("--feed", "Desk")), file.source)
