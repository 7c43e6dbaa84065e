"""Attributes as people write them, and the settings that declare them."""

import io
from datetime import date
from decimal import Decimal

import pytest
import xlsxwriter
import xlwt

from hr_platform.adp.attribute_headers import check_attribute_headers
from hr_platform.adp.comparison import Comparer
from hr_platform.adp.export import read_export
from hr_platform.adp.headers import ReadOptions
from hr_platform.adp.pairs import Roster
from hr_platform.config import parse_config
from hr_platform.errors import UsageError
from hr_platform.readers.faults import describe_faults, error_file
from hr_platform.schema.tables import build_schema
from hr_platform_tests.adp.invented import without_results
from hr_platform_tests.roster import as_csv, person, renamed, roster

DAY = date(2025, 6, 30)
PAY, FTE = "[attributes.annual_pay]\n", "[attributes.fte]\n"
ALL = PAY + "[attributes.gender]\n[attributes.ethnicity]\n[attributes.birth_year]\n"
FLAG = "Voluntary/Involuntary Termination Flag"


def own(kind):
    return f'[attributes.level]\nheader = "Own"\ntype = "{kind}"\nrestricted = false\n'


def settings(text):
    config = parse_config(text.encode(), "hr.toml")
    schema = build_schema(config)
    check_attribute_headers(schema, config.columns)
    return config, schema


def read(rows, rules="", **options):
    config, schema = settings(rules)
    data = rows if isinstance(rows, bytes) else as_csv(rows)
    return read_export(schema, data, ReadOptions.of(config).model_copy(update=options), DAY)


def with_column(header, cells):
    return [person(number, {header: cell}) for number, cell in enumerate(cells, 1)]


def decimals(*texts):
    return [text and Decimal(text) for text in texts]


@pytest.mark.parametrize(
    ("name", "header", "cells", "expected"),
    [
        (
            "annual_pay",
            "Annual Salary (Employment Profile - Pay Rates)",
            ["$71,234.50", "(500)", "48000", "1 200.1", "XXXX", "$***.**", "", "0.1234567"],
            decimals("71234.5", "-500", "48000", "1200.1", None, None, None, "0.123457"),
        ),
        ("annual_pay", "Annual Salary", ["71.234,50", "48.000"], decimals("71234.5", "48000")),
        ("annual_pay", "Annual Salary", ["$71,234", "$9"], decimals("71234", "9")),
        (
            "fte",
            "FTE",
            ["1", "50%", "0,5", ".8", "1.000", "62,5 %", "NULL"],
            decimals("1", "0.5", "0.5", "0.8", "1", "0.625", None),
        ),
        ("fte", "FTE %", ["100", "50", "2"], decimals("1", "0.5", "0.02")),
        ("fte", "FTE %", ["1", "0.5"], decimals("1", "0.5")),
        (
            "birth_year",
            "BIRTH DATE",
            ["03/04/1980", "25/12/61", "1/2/30", "1/2/05", "1975", "XX/XX/1966", "1990-07-01"],
            [1980, 1961, 1930, 2005, 1975, 1966, 1990],
        ),
        (
            "birth_year",
            "Birth Date",
            ["XX/XX/XXXX", "03/04/XXXX", "0000-01-01", "0000-00-00", "03/04", "01/01/1900"],
            [None] * 6,
        ),
        (
            "gender",
            "Gender (Self-ID)",
            ["F", "m", "F - Female", "MALE", "N", "X", ""],
            ["Female", "Male", "Female", "Male", "Not Specified", "X", None],
        ),
        (
            "gender",
            "Gender",
            ["Woman", "man", "Man / Male", "Woman / Female", "Trans woman", "Human", "M/F"],
            ["Female", "Male", "Male", "Female", "Trans woman", "Human", "M/F"],
        ),
        ("currency", "Annual Salary", ["C$5", "CA$ 6", "US$7"], ["CAD", "CAD", "USD"]),
        ("annual_pay", "Annual Salary", ["C$71,234", "-US$7.50"], decimals("71234", "-7.5")),
        ("ethnicity", "Race Code", ["4", "1"], ["Asian", "White"]),
        ("ethnicity", "Ethnicity", ["4", "3"], ["Not Hispanic or Latino", "Hispanic or Latino"]),
        ("ethnicity", "Ethnicity", ["4", "1"], ["4", "1"]),
        ("voluntary", FLAG, ["Voluntary", "INVOLUNTARY", ""], [True, False, None]),
        ("primary_position", "Primary Position", ["Yes", "no", "TRUE"], [True, False, True]),
        ("business_unit", "BUSINESS UNIT", ["N - North", ""], ["North", None]),
    ],
)
def test_built_in_values(name, header, cells, expected):
    export = read(with_column(header, cells), ALL)
    assert export.rows[name].to_list() == expected
    assert (export.faults.height, export.unreadable) == (0, {})


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("text", ["007", ""], ["007", None]),
        ("number", ["1,200", "3.5"], decimals("1200", "3.5")),
        ("date", ["3/4/25", "00/00/0000"], [date(2025, 3, 4), None]),
        ("boolean", ["Y", "0", ""], [True, False, None]),
    ],
)
def test_own_values(kind, cells, expected):
    export = read(with_column("Own", cells), own(kind))
    assert (export.rows["level"].to_list(), export.faults.height) == (expected, 0)


@pytest.mark.parametrize(
    ("rules", "header", "cells", "reason"),
    [
        (PAY, "Annual Salary", ["48000", "about 71234"], "not a number"),
        (PAY, "Annual Salary", ["48000", "71,234"], "may mark thousands or decimals"),
        (PAY, "Annual Salary", ["48000.50", "71.234"], "too small for a year's pay"),
        (PAY, "Annual Salary", ["48000.50", "71.234,50"], "another decimal mark"),
        (PAY, "Annual Salary", ["48000", "7.1234E+4"], "not a number"),
        (ALL, "Birth Date", ["03/04/1980", "03/04/2071"], "not a date of birth"),
        (FTE, "FTE", ["1", "71"], "not a share of full time"),
        (own("number"), "Own", ["$5", "€71"], "another currency"),
        (own("text"), "Own", ["a", "71" * 200], "longer than 255"),
        (own("text"), "Own", ["a", "071-12-3456"], "Social Security"),
        (own("date"), "Own", ["", "71"], "not a date"),
    ],
)
def test_a_listed_attribute_has_faults_that_show_no_cell(rules, header, cells, reason):
    faults = read(with_column(header, cells), rules).faults
    assert describe_faults(faults).startswith(f"line 3, {header}: ")
    assert reason in faults["reason"].item()
    assert "71" not in error_file(faults).decode() + faults["fingerprint"].item()


def test_the_other_files_and_columns_show_the_decimal_mark():
    rows = with_column("Annual Salary", ["71.234", "48.000"])
    by_files = read(rows, PAY, usual_decimal_marks={"annualsalary": ","})
    by_fte = read([row | {"FTE": "0,5"} for row in rows], PAY)
    for export in (by_files, by_fte):
        assert export.rows["annual_pay"].to_list() == decimals("71234", "48000")
        assert (export.faults.height, export.decimal_marks) == (0, {"annualsalary": ","})


def test_pay_keeps_its_currency():
    rows = with_column("Annual Salary", ["$5", "€6", "£7", "8 CHF"])
    assert read(rows, PAY).rows["currency"].to_list() == [None, "EUR", "GBP", "CHF"]

    codes = ["cad", "", "USD", "CHF"]
    export = read([r | {"Currency Code": c} for r, c in zip(rows, codes, strict=True)], PAY)
    assert export.rows["currency"].to_list() == ["CAD", "EUR", "USD", "CHF"]
    assert export.rows["annual_pay"].to_list() == [5, 6, None, 8]
    assert describe_faults(export.faults).startswith("line 4, Annual Salary: in another currency")


def formatted(kind, header, rows):
    """A workbook from column B, whose rows end with the format of their second cell."""
    file = io.BytesIO()
    book = xlwt.Workbook() if kind == "xls" else xlsxwriter.Workbook(file, {"in_memory": True})
    sheet = book.add_sheet("Staff") if kind == "xls" else book.add_worksheet()
    for line, (*cells, shown) in enumerate([[*header, "General"], *rows]):
        if kind == "xls":
            style = xlwt.easyxf(num_format_str=shown)
        else:
            style = book.add_format({"num_format": shown})
        for index, cell in enumerate(cells, 1):
            sheet.write(line, index, cell, *([style] if index == 2 else []))
    book.save(file) if kind == "xls" else book.close()
    return file.getvalue()


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_a_cells_format_gives_the_currency_that_nothing_else_states(kind):
    formats = {
        '"$"#,##0.00': None,
        "[$£-809]#,##0.00": "GBP",
        "#,##0.00\\ [$€-407]": "EUR",
        "[$¥-411]#,##0": "¥",
        "[$$-1009]#,##0": "CAD",
        '#,##0 "CHF"': "CHF",
        '_-* #,##0\\ "€"_-;[Red]-0': "EUR",
        "[$-409]#,##0\\ _€": None,
    }
    rows = [[f"P{number}", 5000, each] for number, each in enumerate(formats)]
    export = read(formatted(kind, ["Position ID", "Annual Salary"], rows), PAY)
    assert export.rows["currency"].to_list() == list(formats.values())
    assert (export.rows["annual_pay"].sum(), export.faults.height) == (40000, 0)

    faults = read(formatted(kind, ["Position ID", "Own"], rows[:2]), own("number")).faults
    assert describe_faults(faults).startswith("line 3, Own: in another currency")

    stated = [["P1", 5, "USD", "[$£-809]0"], ["P2", 5, "", "[$£-809]0"]]
    export = read(formatted(kind, ["Position ID", "Annual Salary", "Currency"], stated), PAY)
    assert (export.rows["currency"].to_list(), export.faults.height) == (["USD", "GBP"], 0)


@pytest.mark.parametrize("rules", ["", ALL])
def test_a_row_that_slid_out_of_restricted_columns_is_neither_shown_nor_loaded(rules):
    data = (
        b"Position ID,Position Status,Annual Salary,Birth Date,Hire Date,Rehire Date\n"
        b"P1,Active,50000,05/05/1980,01/13/2020,\n"
        b'P2,Active,,,"83,417.29",09/23/1957\n'
        b"P3,Active,XXXX,05/05/1980,13th,\n"
        b"P4,Active,,,01/13/2020,\n"
    )
    export = read(data, rules)
    assert export.rows["PositionID"].to_list() == ["P1", "P3", "P4"]
    shown = error_file(export.faults).decode()
    assert '3,"","its cells may have slid' in shown
    assert [each for each in ("417", "1957") if each in shown] == []
    assert read(data, drops_slid_rows=False).rows.height == 4


def test_of_rows_that_differ_only_in_an_attribute_the_readable_one_wins_unless_it_is_listed():
    cells = [(1, "half"), (1, "0.5"), (2, "1"), (2, "1.0"), (3, "1"), (3, "0.8"), (4, "?")]
    rows = [person(number, {"FTE": cell}) for number, cell in cells]
    for each in (rows, rows[::-1]):
        export = read(each)
        assert export.rows.sort("PositionID")["fte"].to_list() == decimals("0.5", "1", None, None)
        assert (export.faults.height, export.unreadable, export.repeats) == (0, {"FTE": 2}, 3)
    assert read(rows, FTE).faults["line"].to_list() == [2, 3, 6, 7, 8]


def test_the_newest_row_gives_the_attributes():
    rows = [person(1, {"FTE": fte, "At": at}) for fte, at in (("0.5", "2"), ("1", "1"))]
    export = read(rows, FTE + '[reading]\ntimestamp_column = "At"')
    assert (export.rows["fte"].to_list(), export.faults.height) == (decimals("0.5"), 0)


def test_two_columns_with_one_header_must_agree():
    data = b"Position ID,FTE,FTE\nP1,1,1\nP2,1,0.5\n"
    assert read(data).rows["fte"].to_list() == decimals("1", None)
    assert read(data).faults.is_empty()
    assert "line 3, FTE: another column" in describe_faults(read(data, FTE).faults)


def test_the_sums_of_a_total_make_no_position():
    rows = [row | {"FTE": "1", "Annual Salary": "10"} for row in roster(3)]
    total = {"Position ID": rows[-1]["Position ID"], "FTE": "3", "Annual Salary": "30"}
    export = read([*rows, total], PAY + FTE)
    assert (export.rows["annual_pay"].sum(), export.faults.height, export.skipped) == (30, 0, 1)


def test_a_workbooks_numbers_dates_and_formulas():
    header = ["Position ID", "Hire Date", "FTE", "Annual Salary", "Birth Date"]
    hired, born = date(2020, 1, 13), date(1980, 3, 4)
    data = without_results([header, ["P1", hired, 1 / 3, 71234.565, born], ["P2", hired, "=1"]])
    export = read(data, ALL)
    assert export.rows.select("fte", "annual_pay", "birth_year").rows() == [
        (Decimal("0.333333"), Decimal("71234.565"), 1980),
        (None, None, None),
    ]
    assert (export.faults.height, export.unreadable) == (0, {"FTE": 1})


def test_restricted_attributes_are_offered_and_not_read_until_they_are_listed():
    unit = {"Business Unit Code": "N", "Business Unit Description": "North"}
    export = read([person(1, unit | {"Annual Salary": "71234", "Sex": "F"})], "[attributes.gender]")
    assert export.rows.row(0)[-2:] == ("North", "Female")
    assert ("annual_pay" in export.rows, export.offered) == (False, ("annual_pay",))


@pytest.mark.parametrize("header", ["Worker Category", "Worker Category Description"])
def test_a_worker_categorys_words_become_adps_code(header):
    words = ["Contractor", "CONSULTANT", "Contractor - 1099", "Contractor – 3rd Party", "Full Time"]
    rows = with_column(header, [*words, "Seasonal", ""])
    codes = ["CONT", "CONS", "1099", "CT3P", "F", "Seasonal", ""]
    assert read(rows).rows["WorkerCategoryCode"].to_list() == codes
    as_released = read(rows, codes_categories=False).rows["WorkerCategoryCode"][0]
    assert as_released == ("Contractor" if header == "Worker Category" else "")


def test_a_worker_categorys_own_code_goes_before_its_words():
    both = {"Worker Category Code": "AG", "Worker Category Description": "Contractor"}
    assert read([person(1, both)]).rows["WorkerCategoryCode"].item() == "AG"
    rows = with_column("Worker Category", ["AG - Contractor", "1099 - Contractor - 1099"])
    assert read(rows).rows["WorkerCategoryCode"].to_list() == ["AG", "1099"]


@pytest.mark.parametrize(
    ("rules", "change", "reason"),
    [
        (PAY, lambda rows: renamed(rows, "Annual Salary", "Pay"), "column Annual Salary is gone"),
        (PAY, lambda rows: [r | {"Annual Salary": "XXXX"} for r in rows], "Salary is empty for 9"),
        (PAY, lambda rows: renamed(rows, "Currency Code", "Unit"), "Currency Code is empty for 9"),
        (FTE, lambda rows: [r | {"FTE": ""} for r in rows], "FTE is empty for 9 of 9"),
        (PAY, lambda rows: [r | {"FTE": "", "Annual Salary": "6"} for r in rows], None),
        (PAY, lambda rows: renamed(rows, "FTE", "Share"), None),
    ],
)
def test_only_a_listed_attribute_may_not_be_lost(rules, change, reason):
    config, schema = settings(rules)
    rows = [r | {"Annual Salary": "5", "Currency Code": "USD", "FTE": "1"} for r in roster(9)]
    before = read(rows, rules)
    comparer = Comparer(schema, read(change(rows), rules), DAY, config.holds)
    found = comparer.with_earlier(Roster(date(2025, 5, 31), before.rows.lazy(), before.columns))
    assert [reason in each for each in found.reasons] == ([True] if reason else [])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("[attributes.anual_pay]", "Write annual_pay"),
        ("[attributes.cost_pool]", "needs the header"),
        ('[attributes.CostPool]\nheader = "X"', "lower-case"),
        (f'[attributes.{"a" * 41}]\nheader = "X"', "up to 40"),
        ('[attributes.hires]\nheader = "X"', "the marts have a column"),
        ('[attributes.fte]\ntype = "text"', "Remove `type`"),
        ("[attributes.gender]\nrestricted = false", "always restricted"),
        ('[attributes.boss]\nheader = "Reports To Name"', "people's names"),
        ('[attributes.who]\nheader = "Wer"\n[columns]\n"Last Name" = "Wer"', "people's names"),
        *(
            (f'[attributes.x]\nheader = "{header}"\nrestricted = false', "private detail")
            for header in ("Tax ID (SSN)", "Home Phone", "annual salary", "Birth Date", "Sex")
        ),
        ('[attributes.fte]\nheader = "Pay"\n[attributes.annual_pay]\nheader = "Pay"', "private"),
        ('[feeds.dim_month]\nfolder = "m"\nmode = "append"', "the platform's own"),
    ],
)
def test_wrong_settings_name_the_next_step(rules, message):
    with pytest.raises(UsageError, match=message):
        settings(rules)


@pytest.mark.parametrize("header", ["Business Name", "Job Class Description", "Class Name"])
def test_a_header_that_is_nobodys_detail_may_be_open(header):
    rules = f'[attributes.union]\nheader = "{header}"\nrestricted = false'
    assert read(with_column(header, ["B"]), rules).rows["union"].item() == "B"
