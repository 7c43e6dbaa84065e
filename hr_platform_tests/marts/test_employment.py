"""From rows to employment. Each case is one person's rows in the month-end files of 2025."""

import pytest

from hr_platform_tests.marts.snapshots import day, row

SNAPSHOTS = ("01-31", "02-28", "03-31", "04-30")
SINCE = "2020-01-06 hire"
ON = {}
GONE = None
UNDATED = {"status": "Terminated"}
LEFT = {"term": "02-10"}
BACK = {"rehire": "03-10"}
RENEWED = {"hire": "03-10"}
COMING = {"hire": "02-10"}
BLANK = {"hire": None}
LEFT_AND_BACK = [f"{SINCE} 02-10 separation", "03-10 rehire"]


def second(**values):
    return {"position": "second", **values}


# A file's entry is the person's row, a list of rows, or GONE. The last entry repeats.
CASES = {
    # What a row states.
    "leave is employment": ([{"status": "Leave"}], [SINCE]),
    "dates decide, not the status": (
        [LEFT | {"status": "Active"}],
        [f"{SINCE} 02-10 separation"],
    ),
    "a later rehire date is the start": ([{"rehire": "2023-05-01"}], ["2023-05-01 rehire"]),
    "an earlier rehire date is not": ([{"rehire": "2019-05-01"}], [SINCE]),
    "nor is an equal one": ([{"rehire": "2020-01-06"}], [SINCE]),
    "a rehire date alone": ([{"hire": None, "rehire": "2023-05-01"}], ["2023-05-01 rehire"]),
    "a termination before the hire": ([{"term": "2019-01-01", "status": "Active"}], [SINCE]),
    "placeholder dates": ([{"rehire": "1900-01-01", "term": "9999-12-31"}], [SINCE]),
    # The newest snapshot wins.
    "hire date corrected": ([ON, {"hire": "2021-03-01"}], ["2021-03-01 hire"]),
    "termination corrected": ([ON, LEFT, {"term": "02-03"}], [f"{SINCE} 02-03 separation"]),
    "termination rescinded": ([ON, LEFT, ON], [SINCE]),
    "leaver purged from the export": ([ON, LEFT, GONE], [f"{SINCE} 02-10 separation"]),
    # Starts that move.
    "rehire that clears the termination": ([ON, LEFT, BACK], LEFT_AND_BACK),
    "rehire that keeps it": ([ON, LEFT, LEFT | BACK], LEFT_AND_BACK),
    "exit known only from the kept date": ([ON, ON, LEFT | BACK], LEFT_AND_BACK),
    "kept date entered after the rehire": ([ON, ON, BACK, LEFT | BACK], LEFT_AND_BACK),
    "kept date cleared later": ([ON, ON, LEFT | BACK, BACK], LEFT_AND_BACK),
    "kept date corrects the exit": ([ON, {"term": "02-03"}, LEFT | BACK], LEFT_AND_BACK),
    "kept date explains a vanishing": ([ON, GONE, LEFT | BACK], LEFT_AND_BACK),
    "rehire date corrected": ([ON, LEFT, {"rehire": "03-03"}, BACK], LEFT_AND_BACK),
    "earlier spell that no snapshot showed": (
        [{"term": "2022-06-30", "rehire": "2024-01-08"}],
        [f"{SINCE} 2022-06-30 separation", "2024-01-08 rehire"],
    ),
    "second exit overwrites the kept date": (
        [ON, ON, LEFT | BACK, BACK | {"term": "04-15"}],
        [f"{SINCE} 02-10 separation", "03-10 rehire 04-15 separation"],
    ),
    "two rehires": (
        [ON, ON, LEFT | BACK, {"term": "04-02", "rehire": "04-21"}],
        [f"{SINCE} 02-10 separation", "03-10 rehire 04-02 separation", "04-21 rehire"],
    ),
    "rehire taken back": (
        [ON, LEFT, LEFT | BACK, {"term": "02-03"}],
        [f"{SINCE} 02-03 separation"],
    ),
    "hire date moved past the exit": ([ON, LEFT, {"hire": "03-10"}], LEFT_AND_BACK),
    "start moved past a vanishing": ([ON, GONE, BACK], [f"{SINCE} 02-28 vanished", "03-10 rehire"]),
    "start moved onto the vanishing": ([ON, GONE, {"hire": "02-28"}], [SINCE]),
    "start moved onto the termination": ([ON, LEFT, {"hire": "02-10"}], [SINCE]),
    "first rehire date with no exit": ([ON, ON, BACK], [SINCE]),
    "and then corrected": ([ON, ON, BACK, {"rehire": "03-12"}], [SINCE]),
    "and then terminated": (
        [ON, ON, BACK, BACK | {"term": "04-15"}],
        [f"{SINCE} 04-15 separation"],
    ),
    "and then deleted": ([ON, ON, BACK, ON], [SINCE]),
    "and the hire date corrected": ([ON, BACK, BACK | {"hire": "2021-03-01"}], ["2021-03-01 hire"]),
    "old rehire date supplied": ([ON, {"rehire": "2023-05-01"}], [SINCE]),
    "postponed hire who cancels": (
        [{"hire": "02-10"}, {"hire": "03-10", "term": "02-20"}],
        [],
    ),
    # Renewals. 1 April is 90 days after 1 January.
    "renewal": ([ON, ON, RENEWED], [SINCE]),
    "renewal of both dates": ([ON, ON, RENEWED | {"rehire": "03-12"}], [SINCE]),
    "renewal shown ahead": ([ON, {"hire": "04-01"}], [SINCE]),
    "renewal of a fixed term": (
        [{"term": "03-31", "status": "Active"}, RENEWED | {"term": "12-31", "status": "Active"}],
        [f"{SINCE} 12-31 separation"],
    ),
    "two renewals": ([ON, {"hire": "02-03"}, {"hire": "06-02"}], [SINCE]),
    "renewal after a correction": ([ON, {"hire": "2021-03-01"}, RENEWED], ["2021-03-01 hire"]),
    "renewal corrected": ([ON, ON, RENEWED, {"hire": "03-03"}], [SINCE]),
    "renewal taken back": ([ON, ON, RENEWED, {"hire": "2021-03-01"}], ["2021-03-01 hire"]),
    "renewal, then terminated": (
        [ON, ON, RENEWED, RENEWED | {"term": "04-15"}],
        [f"{SINCE} 04-15 separation"],
    ),
    "renewal called off": (
        [ON, {"hire": "04-01"}, {"hire": "04-01", "term": "03-20"}],
        [f"{SINCE} 03-20 separation"],
    ),
    "second rehire date with no exit": ([{"rehire": "2023-05-01"}, BACK], ["2023-05-01 rehire"]),
    "and its exit entered later": (
        [{"rehire": "2023-05-01"}, {"rehire": "2023-05-01"}, BACK, LEFT | BACK],
        ["2023-05-01 rehire 02-10 separation", "03-10 rehire"],
    ),
    "start moved by 90 days": ([{"hire": "01-01"}, {"hire": "04-01"}], ["04-01 hire"]),
    "start moved by 91 days": ([{"hire": "01-01"}, {"hire": "04-02"}], ["01-01 hire"]),
    "start moved onto the first snapshot": ([ON, {"hire": "01-31"}], ["01-31 hire"]),
    "start moved just past it": ([ON, {"hire": "02-01"}], [SINCE]),
    "future hire postponed": ([COMING, {"hire": "06-02"}], ["06-02 hire"]),
    "future hire who began, then renewed": ([COMING, COMING, {"hire": "06-02"}], ["02-10 hire"]),
    "renewal after no start date": ([BLANK, {"hire": "06-02"}], ["01-31 appeared"]),
    # Missing dates.
    "hire date blanked": ([ON, BLANK], [SINCE]),
    "hire date blanked on a leaver": ([ON, LEFT | BLANK], [f"{SINCE} 02-10 separation"]),
    "hire date blanked, then renewed": ([ON, BLANK, RENEWED], [SINCE]),
    "hire date blanked beside a first rehire date": ([ON, ON, BACK | BLANK], [SINCE]),
    "rehire date blanked": ([ON, LEFT, BACK, ON], LEFT_AND_BACK),
    "rehire date blanked beside the kept date": (
        [ON, LEFT, LEFT | BACK, LEFT | {"status": "Active"}],
        LEFT_AND_BACK,
    ),
    "rehire date blanked on a leaver": (
        [ON, LEFT, BACK, {"term": "04-15"}],
        [f"{SINCE} 02-10 separation", "03-10 rehire 04-15 separation"],
    ),
    "termination date blanked on a leaver": (
        [ON, LEFT | {"reason": "QUIT"}, UNDATED, {"status": "Retired"}],
        [f"{SINCE} 02-10 separation"],
    ),
    "termination rescinded, then undated": ([ON, LEFT, ON, UNDATED], [f"{SINCE} 04-30 separation"]),
    "every date blanked": ([ON, LEFT, UNDATED | BLANK], [f"{SINCE} 02-10 separation"]),
    "termination date blanked later": (
        [{"term": "03-14"}, {"term": "03-14"}, UNDATED],
        [f"{SINCE} 03-14 separation"],
    ),
    "undated termination": ([ON, UNDATED], [f"{SINCE} 02-28 separation"]),
    "undated retirement": ([ON, ON, {"status": "r - RETIRED"}], [f"{SINCE} 03-31 separation"]),
    "undated death": ([ON, {"status": "D"}], [f"{SINCE} 02-28 separation"]),
    "undated, then edited": (
        [ON, UNDATED, UNDATED | {"title": "x"}],
        [f"{SINCE} 02-28 separation"],
    ),
    "undated, then dated": ([ON, UNDATED, LEFT], [f"{SINCE} 02-10 separation"]),
    "undated, rescinded, undated": ([ON, UNDATED, ON, UNDATED], [f"{SINCE} 04-30 separation"]),
    "undated, then rehired": ([ON, UNDATED, BACK], [f"{SINCE} 02-28 separation", "03-10 rehire"]),
    "undated exit of a rehire": (
        [ON, LEFT, LEFT | BACK, LEFT | BACK | UNDATED],
        [f"{SINCE} 02-10 separation", "03-10 rehire 04-30 separation"],
    ),
    "undated when first seen": ([UNDATED], []),
    "undated when first seen, later on": ([GONE, UNDATED | {"hire": "02-03"}], []),
    "undated when first seen, then rehired": ([UNDATED, {"rehire": "01-20"}], ["01-20 rehire"]),
    "no start date": ([{"hire": None}], ["01-31 appeared"]),
    "no start date, later on": ([GONE, {"hire": None}, GONE], ["02-28 appeared 03-31 vanished"]),
    "no start date, and long gone": ([{"hire": None, "term": "2022-06-30"}], []),
    "start date supplied": ([{"hire": None}, ON], [SINCE]),
    # Vanishing.
    "vanished": ([ON, ON, GONE], [f"{SINCE} 03-31 vanished"]),
    "back with the same start": ([ON, GONE, GONE, ON], [SINCE]),
    "back, and corrected afterwards": (
        [{"hire": "01-10"}, GONE, {"hire": "01-10"}, RENEWED],
        ["03-10 hire"],
    ),
    "back as terminated": ([ON, GONE, LEFT], [f"{SINCE} 02-10 separation"]),
    # People who are new. 2 November is 90 days before 31 January.
    "hire entered 90 days late": ([GONE, {"hire": "2024-11-02"}], ["2024-11-02 hire"]),
    "91 days is an appearance": ([GONE, {"hire": "2024-11-01"}], ["02-28 appeared"]),
    "acquired company's old leaver": ([GONE, {"term": "2023-01-01"}], []),
    "acquired, then gone": ([GONE, ON, {"term": "03-15"}], ["02-28 appeared 03-15 separation"]),
    "acquired with two positions": ([GONE, [ON, second(hire="02-03")]], ["02-28 appeared"]),
    "new to us, and just rehired": ([GONE, GONE, {"term": "2022-06-30"} | BACK], ["03-10 rehire"]),
    "known person in a new position": ([ON, [LEFT, second()]], [SINCE]),
    # No-shows.
    "no-show": ([{"hire": "02-10"}, {"hire": "02-10"} | LEFT], []),
    "future hire who vanishes": ([{"hire": "03-10"}, GONE], []),
    "no-show hired later": ([{"hire": "02-10"} | LEFT, ON | {"hire": "03-10"}], ["03-10 hire"]),
    "future hire terminated before the start": ([COMING, COMING | {"term": "02-05"}], []),
    "and entered late": ([COMING, COMING, COMING | {"term": "01-28"}], []),
    "and that date blanked": ([COMING, COMING | {"term": "02-05"}, COMING | UNDATED], []),
    "and postponed first": ([{"hire": "03-03"}] * 2 + [RENEWED | {"term": "02-20"}], []),
    "future hire terminated without a date": ([RENEWED, RENEWED | UNDATED], []),
    "future hire who began and left undated": (
        [COMING, COMING, COMING | UNDATED],
        ["02-10 hire 03-31 separation"],
    ),
    "future rehire terminated before the start": (
        [ON, LEFT | BACK, BACK | UNDATED | {"term": "03-05"}],
        [f"{SINCE} 02-10 separation"],
    ),
    "future rehire who began and left undated": (
        [ON, LEFT | BACK, LEFT | BACK, LEFT | BACK | UNDATED],
        [f"{SINCE} 02-10 separation", "03-10 rehire 04-30 separation"],
    ),
    "terminated before a start that was never ahead": (
        [ON, {"term": "2019-01-01"}],
        [f"{SINCE} 02-28 separation"],
    ),
    # Unions.
    "second position": (
        [ON, [ON, second(hire="02-03")], [ON, second(hire="02-03") | LEFT]],
        [SINCE],
    ),
    "gap of three days": ([ON, [LEFT, second(hire="02-13")]], [SINCE]),
    "gap of four days": (
        [ON, [LEFT, second(hire="02-14")]],
        [f"{SINCE} 02-10 separation", "02-14 rehire"],
    ),
    "transfer in an export of active workers": ([ON, second(hire="02-13")], [SINCE]),
    "termination outranks vanishing": (
        [[ON, second()], second(term="02-28")],
        [f"{SINCE} 02-28 separation"],
    ),
    "associate ID supplied": ([{"AssociateID": ""}, ON], [SINCE]),
    "associate ID blanked": ([ON, {"AssociateID": ""}], [SINCE]),
    "associate ID blanked on a renewal": ([ON, ON, RENEWED | {"AssociateID": ""}], [SINCE]),
    "associate ID blanked on a rehire": ([ON, LEFT, BACK | {"AssociateID": ""}], LEFT_AND_BACK),
    "associate ID corrected after a rehire": (
        [
            {"AssociateID": "typo"},
            LEFT | {"AssociateID": "typo"},
            BACK | {"AssociateID": "typo"},
            BACK,
        ],
        LEFT_AND_BACK,
    ),
}

# Positions that pass to a second person: the rows, and the employments of each of the two.
NEXT = {"next": True}
TAKEN_OVER = NEXT | {"hire": "03-10"}
VANISHED = [f"{SINCE} 03-31 vanished"]
SEATS = {
    "no exit shown": ([ON, ON, TAKEN_OVER], VANISHED, ["03-10 hire"]),
    "exit shown": ([ON, LEFT, TAKEN_OVER], [f"{SINCE} 02-10 separation"], ["03-10 hire"]),
    "exit left on the row": (
        [ON, ON, TAKEN_OVER | LEFT | {"status": "Active"}],
        [f"{SINCE} 02-10 separation"],
        ["03-10 hire"],
    ),
    "a slightly later start": (
        [{"hire": "01-10"}, NEXT | {"hire": "01-20"}],
        ["01-10 hire 02-28 vanished"],
        ["01-20 hire"],
    ),
    "ID blank before": ([ON, {"AssociateID": ""}, TAKEN_OVER], VANISHED, ["03-10 hire"]),
    "ID blank at first": (
        [ON, ON, RENEWED | {"AssociateID": ""}, TAKEN_OVER],
        VANISHED,
        ["03-10 hire"],
    ),
    "ID blank after": (
        [ON, ON, TAKEN_OVER, RENEWED | {"AssociateID": ""}],
        VANISHED,
        ["03-10 hire"],
    ),
    "start blank at first": ([ON, ON, NEXT | BLANK, TAKEN_OVER], VANISHED, ["03-10 hire"]),
    "a past of their own": (
        [ON, ON, NEXT | BACK | {"hire": "2021-03-01", "term": "2022-06-30"}],
        VANISHED,
        ["03-10 rehire"],
    ),
    "start corrected to long ago": (
        [ON, ON, TAKEN_OVER, NEXT | {"hire": "2019-05-01"}],
        VANISHED,
        ["03-31 appeared"],
    ),
    "next holder already gone": ([ON, ON, TAKEN_OVER | UNDATED], VANISHED, []),
    "the same start is a corrected ID": ([ON, NEXT], [], [SINCE]),
}


@pytest.fixture(scope="module")
def marts(marts_of):
    snapshots = {when: [] for when in SNAPSHOTS}
    for person, (entries, *_) in (CASES | SEATS).items():
        for index, rows in enumerate(snapshots.values()):
            entry = entries[min(index, len(entries) - 1)]
            for values in entry if isinstance(entry, list) else [] if entry is GONE else [entry]:
                position = f"{person}/{values.get('position', 'first')}"
                holder = f"{person}, next" if "next" in values else person
                rows.append(row(holder, **values | {"position": position}))
    return marts_of(snapshots)


@pytest.mark.parametrize("case", CASES)
def test_employment(marts, case):
    assert marts.employments(case) == CASES[case][1]


@pytest.mark.parametrize("case", SEATS)
def test_reused_position(marts, case):
    assert (marts.employments(case), marts.employments(f"{case}, next")) == SEATS[case][1:]


def test_a_blanked_termination_keeps_its_reason(marts):
    person = "termination date blanked on a leaver"
    assert marts.rows("fct_employment", "reason_code", person_id=person) == [("QUIT",)]


@pytest.mark.parametrize(
    ("case", "restated"),
    [
        ("termination rescinded", [(2, 1, "rescinded_termination")]),
        ("back with the same start", [(m, 1, "missing_from_snapshot") for m in (2, 3)]),
        ("hire entered 90 days late", [(1, 1, "late_hire")]),
        ("exit known only from the kept date", [(2, -1, "late_termination")]),
        ("back, and corrected afterwards", [(1, -1, "start_corrected")]),
        ("undated, rescinded, undated", [(2, 1, "undated_termination")]),
        ("associate ID supplied", [(1, 1, "id_changed")]),
        ("gap of three days", []),
        ("renewal", []),
        ("renewal shown ahead", [(m, 1, "start_moved") for m in (2, 3)]),
        ("and entered late", [(2, -1, "no_show")]),
    ],
)
def test_restatement_names_its_cause(marts, case, restated):
    columns = ("month_start", "headcount_change", "cause")
    found = marts.rows("fct_restatement", *columns, person_id=case)
    assert [(month.month, change, cause) for month, change, cause in found] == restated


@pytest.mark.parametrize(
    ("case", "problems"),
    [
        ("vanished", ["vanished"]),
        ("undated termination", ["undated_termination"]),
        ("undated when first seen", ["undated_termination"]),
        ("no start date", ["no_start_date"]),
        ("undated, then dated", []),
        ("start date supplied", []),
        ("back with the same start", []),
        ("renewal", ["start_moved"]),
        ("second rehire date with no exit", ["start_moved"]),
        ("first rehire date with no exit", ["start_moved"]),
        ("renewal after no start date", ["start_moved"]),
        ("renewal taken back", []),
        ("and then deleted", []),
        ("and its exit entered later", []),
        ("old rehire date supplied", []),
        ("start moved by 90 days", []),
        ("future hire terminated before the start", []),
        ("no exit shown", ["vanished"]),
    ],
)
def test_missing_dates_stay_on_the_fix_list_until_mended(marts, case, problems):
    assert marts.rows("fct_fix_list", "problem", person_id=case) == [(p,) for p in problems]


def test_tenure_of_an_acquired_person_runs_from_their_hire(marts):
    found = marts.rows("fct_employment", "service_start_date", person_id="acquired, then gone")
    assert found == [(day("2020-01-06"),)]


def test_position_id_stands_in_for_a_blank_associate_id_without_meeting_a_real_one(marts_of):
    marts = marts_of({"01-31": [row("", "1"), row("", "2"), row("1", "3")]})
    assert marts.month(1, "closing_headcount", "first_reported_headcount") == (3, 3)
