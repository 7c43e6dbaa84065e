"""Whose rows an ID stands for, and what is recorded of them."""

import json
import re
from datetime import date, timedelta

import pytest

from hr_platform.errors import PlatformError
from hr_platform.lake.receipts import digest_of
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.privacy.planted import (
    CONTACTS,
    FEED,
    LEFT,
    REPORT,
    erased,
    leaks,
    staff,
    unfinished,
)
from hr_platform_tests.roster import roster

LAST_NAMES = """SELECT LastName FROM hr.FactEmployee JOIN hr.DimDate USING (DateAutoID)
    WHERE PositionID = 'AAA000007' ORDER BY TransactionDate"""


def test_an_id_matches_in_any_case_and_with_any_zeros_everywhere(site):
    site.configure(FEED)
    site.drop("c.csv", CONTACTS + b"a7,x\n42,y\n", "unprocessed/contact")
    numbered = {2: LEFT | {"Associate ID": "0042"}}
    site.load(
        site.export("0131", staff({"Associate ID": "a7"})),
        site.export("0228", staff(LEFT, numbered)),
    )

    with pytest.raises(PlatformError, match="A1 is still employed"):
        erased("a1")
    site.change("erase", "a7", "042", "--yes")

    assert leaks(site) == set()
    assert files_holding(site.home, "Last2") == []
    assert site.query("SELECT Who FROM hr.Contact") == [("A1",)]


@pytest.mark.parametrize("given", ["A7", "WRONG7"])
def test_all_their_rows_go_where_the_id_was_corrected(site, given):
    site.configure(FEED)
    site.drop("c.csv", CONTACTS.replace(b"A7", b"WRONG7"), "unprocessed/contact")
    mistyped = staff({"Associate ID": "TYPO7", "Hire Date": "01/13/2002"})
    earlier = staff({"Associate ID": "WRONG7", "Last Name": "Maidenname"})
    files = {"0115": mistyped, "0131": earlier, "0228": staff(LEFT)}
    site.load(*(site.export(day, rows) for day, rows in files.items()))

    assert erased(given).uncleared == []

    assert leaks(site) == set()
    assert files_holding(site.home, "Maidenname") == []
    site.run("verify")


def test_a_corrected_id_does_not_hide_that_they_are_employed(site):
    site.load(site.export("0131", staff({"Associate ID": "WRONG7"})), site.export("0228", staff()))

    with pytest.raises(PlatformError, match="still employed"):
        erased("WRONG7")


@pytest.mark.parametrize("their_id", ["B{}", ""])
def test_other_holders_of_their_position_keep_everything(site, their_id):
    def held_by(name, hired):
        cells = {"Associate ID": their_id.format(name), "Last Name": name, "Hire Date": hired}
        report = REPORT | {"Reports To Name": f"{name}, First7"}
        return staff(others={7: cells, 8: report})

    site.load(
        site.export("0115", held_by("Before", "01/13/2015")),
        site.export("0228", staff(LEFT)),
        site.export("0331", held_by("After", "03/03/2025")),
    )

    assert erased().uncleared == []

    assert leaks(site) == set()
    assert site.query(LAST_NAMES) == [("Before",), ("",), ("After",)]
    managers = site.query("SELECT DISTINCT ManagerName FROM hr.FactEmployee ORDER BY 1")
    assert managers == [("",), ("After, First7",), ("Before, First7",)]
    assert len(files_holding(site.lake / "processed", "First7")) == 2
    site.run("verify")


@pytest.mark.parametrize(
    ("given", "kept"),
    [("A7", [False, False, True, True]), ("B7", [True, True, False, False])],
    ids=["the earlier", "the later"],
)
def test_of_two_namesakes_in_one_position_only_the_given_one_is_erased(site, given, kept):
    later = {"Associate ID": "B7", "Hire Date": "03/03/2025"}
    gone = later | LEFT | {"Termination Date": "04/15/2025"}
    holders = {"0131": {}, "0228": LEFT, "0331": later, "0430": gone}
    site.load(*(site.export(day, staff(cells)) for day, cells in holders.items()))

    assert erased(given).uncleared == []

    as_manager = LAST_NAMES.replace("LastName", "ManagerName").replace("007", "008")
    assert [bool(name) for (name,) in site.query(LAST_NAMES)] == kept
    assert [bool(name) for (name,) in site.query(as_manager)] == kept
    archived = sorted((site.lake / "processed").glob("*.csv"))
    assert [b"Quillfeather" in each.read_bytes() for each in archived] == kept


def test_an_id_that_is_only_ever_shared_asks_for_a_position_id(site):
    shared = {"Associate ID": "TBD"}
    site.load(site.export("0228", staff(LEFT, {2: {"Associate ID": "A7"}, 3: shared, 4: shared})))

    for given in ("A7", "tbd"):
        with pytest.raises(PlatformError, match="give a Position ID"):
            erased(given)
    assert erased("aaa000007").uncleared == []

    assert leaks(site) == set()
    assert site.query("SELECT count(*) FROM hr.FactEmployee WHERE LastName = ''") == [(1,)]


def test_the_record_has_no_cell_in_clear_and_no_plain_digest(site):
    site.load(site.export("0228", staff(LEFT | {"Termination Reason Description": "Misconduct"})))

    erased()

    (stored,) = (each.read_text() for each in site.lake.glob("receipts/erasures/*"))
    ((copy,),) = site.query(
        "SELECT string_agg(Content, '' ORDER BY Piece) FROM hr.PlatformRecord "
        "WHERE RecordKind = 'erasure'"
    )
    record = json.loads(stored)
    assert record == json.loads(copy)
    assert digest_of("quillfeather ysolde") not in stored
    times = {record[name] for name in ("at", "revised", "due", "salt")}
    texts = set(re.findall(r'"([^"]+)"(?!:)[,\n]', stored)) - times
    digests = {each for each in texts if re.fullmatch(record["salt"] + ":[0-9a-f]{16}", each)}
    assert texts - digests == {"A7", "AAA000007", "someone", "2025-02-28"}


def test_the_preview_says_when_they_left_and_warns_under_a_year(site):
    today = date.today()
    days = {7: today - timedelta(30), 2: today - timedelta(400)}
    left = {n: LEFT | {"Termination Date": f"{day:%m/%d/%Y}"} for n, day in days.items()}
    site.load(site.export(f"Staff_{today}.csv", roster(10, left)))

    recent, old = site.run("erase", "A7").output, str(erased("A2", write=False))

    assert f"A7 left on {days[7]}" in recent
    assert f"A2 left on {days[2]}" in old
    assert ["must keep" in each for each in (recent, old)] == [True, False]
    assert unfinished() == site.names("receipts/erasures") == []
