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
    "start moved onto the vanishing": ([ON, GONE, {"hire": "02-28"}], ["02-28 hire"]),
    "first rehire date with no exit": ([ON, ON, BACK], [SINCE]),
    "and then corrected": ([ON, ON, BACK, {"rehire": "03-12"}], [SINCE]),
    "and then terminated": (
        [ON, ON, BACK, BACK | {"term": "04-15"}],
        [f"{SINCE} 04-15 separation"],
    ),
    "rehire date moved with no exit": ([{"rehire": "2023-05-01"}, ON | BACK], ["03-10 rehire"]),
    "postponed hire who cancels": (
        [{"hire": "02-10"}, {"hire": "03-10", "term": "02-20"}],
        [],
    ),
    # Missing dates.
    "termination date blanked later": (
        [{"term": "03-14"}, {"term": "03-14"}, UNDATED],
        [f"{SINCE} 03-31 separation"],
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
    "back, and corrected afterwards": ([ON, GONE, ON, {"hire": "03-10"}], ["03-10 hire"]),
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
}


@pytest.fixture(scope="module")
def marts(marts_of):
    snapshots = {when: [] for when in SNAPSHOTS}
    for person, (entries, _) in CASES.items():
        for index, rows in enumerate(snapshots.values()):
            entry = entries[min(index, len(entries) - 1)]
            for values in entry if isinstance(entry, list) else [] if entry is GONE else [entry]:
                position = f"{person}/{values.get('position', 'first')}"
                rows.append(row(person, **values | {"position": position}))
    return marts_of(snapshots)


@pytest.mark.parametrize("case", CASES)
def test_employment(marts, case):
    assert marts.employments(case) == CASES[case][1]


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
