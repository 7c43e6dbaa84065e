import io
from datetime import date, datetime

import openpyxl
import pytest

from hr_platform.adp.headers import ReadOptions
from hr_platform.privacy.export_files import ExportFile
from hr_platform_tests.leaks import holds
from hr_platform_tests.privacy.planted import A7, DETAILS, LEFT, OWN, REPORT, as_xlsx, staff
from hr_platform_tests.roster import SCHEMA, as_csv, renamed

WITHOUT_MANAGER = {8: REPORT | {"Reports To Name": ""}}


def opened(data, role="undecided", **options):
    return ExportFile(SCHEMA, data, ReadOptions(**options), date(2025, 2, 28), role)


def blanked(data, role="undecided", **options):
    return opened(data, role, **options).blanked([A7])


@pytest.mark.parametrize(
    ("encoding", "separator", "line_end"),
    [
        ("utf-8-sig", ",", "\r\n"),
        ("cp1252", ";", "\n"),
        ("utf-16", "\t", "\r\n"),
        ("utf-8", "|", "\r"),
    ],
)
def test_only_their_cells_change_and_every_other_byte_stays(encoding, separator, line_end):
    def saved(rows):
        lines = [rows[0].keys(), *(row.values() for row in rows)]
        quoted = [[f'"{c}"' if "," in c or "\n" in c else c for c in cells] for cells in lines]
        return "".join(separator.join(cells) + line_end for cells in quoted).encode(encoding)

    others = {1: {"Last Name": "Müller", "Job Title Description": "Two\nlines"}}
    expected = staff(LEFT | dict.fromkeys(OWN, ""), others | WITHOUT_MANAGER)

    assert blanked(saved(staff(LEFT, others)), "accepted") == saved(expected)


def test_the_timestamp_column_stays():
    rows = [row | {"Changed": "2025-02-01"} for row in staff(LEFT)]
    assert blanked(as_csv(rows), timestamp_column="changed").count(b"2025-02-01") == 10
    assert blanked(as_csv(rows)).count(b"2025-02-01") == 9


def test_titles_totals_and_broken_rows_lose_the_details_too():
    rows = as_csv(staff(LEFT, {3: {"Last Name": "Kept"}}))
    broken = rows.replace(b"Ysolde,Yzzy", b"Ysolde,,Yzzy").replace(b"Kept", b"Kept,")
    data = (
        b"Run by Ysolde M. Quillfeather\r\n" + broken + b"Totals For Associate ID A7:,87654.32\r\n"
    )

    new = blanked(data)

    assert [detail for detail in DETAILS if holds(new, detail)] == []
    assert b"Kept," in new


def test_a_manager_without_an_id_is_known_by_name_but_a_namesake_with_one_is_not():
    by_name = {"Reports To Name": "Ysolde Mae QUILLFEATHER", "Reports To Position ID": ""}
    namesake = REPORT | {"Reports To Position ID": "AAA000001"}
    rows = staff(others={8: by_name, 9: namesake})
    del rows[6]

    new = blanked(as_csv(rows))

    assert b"Mae" not in new
    assert new.count(b"Quillfeather") == 1


def test_a_rehire_ends_it_but_a_corrected_start_does_not():
    rehired = as_csv(staff({"Rehire Date": "02/20/2025"}))
    assert blanked(rehired) is rehired
    assert b"Ysolde" not in blanked(as_csv(staff({"Hire Date": "01/20/2020"})))
    assert b"Ysolde" not in blanked(as_csv(staff(LEFT | {"Hire Date": "01/20/2030"})))


def test_somebody_with_a_longer_name_is_not_taken_for_them():
    longer = {"Legal First Name": "Mary Ysolde", "Last Name": "Quillfeather"}
    named = {"Reports To Name": "Quillfeather, Mary Ysolde", "Reports To Position ID": ""}
    assert blanked(as_csv(staff(LEFT, {1: longer, 2: named}))).count(b"Mary Ysolde") == 2


def test_other_columns_that_name_them_as_a_manager_are_blanked():
    report = REPORT | {"Reports To First Name": "Ysolde", "Supervisor Phone": "202-555-0177"}
    second_level = {"Second Level Manager": "Ysolde Quillfeather", "Emergency Contact": "kept"}

    new = blanked(as_csv(staff(LEFT, {8: report, 9: second_level})))

    assert (b"Ysolde" in new, b"0177" in new, b"kept" in new) == (False, False, True)


def test_a_renamed_header_keeps_their_dates_until_the_file_is_accepted():
    data = as_csv(renamed(staff(LEFT), "Termination Date", "Exit On"))
    assert b"02/14/2025" in blanked(data)
    assert b"02/14/2025" not in blanked(data, "accepted")


def test_details_that_slid_under_other_headers_go_too():
    slid = {"Position Status": "Quillfeather", "Payroll Company Code": "Ysolde"}
    row = dict.fromkeys(OWN, "") | slid | {"Job Title Description": "987-65-4321"}
    new = blanked(as_csv(staff(row)))
    assert [detail for detail in DETAILS if holds(new, detail)] == []


@pytest.mark.parametrize("header", ["Annual Salary", "Tax ID (SSN)"])
def test_a_slid_row_with_readable_dates_loses_its_values_and_stays_left_out(header):
    data = (
        f"Associate ID,Position ID,Hire Date,{header},Job Title\n"
        "A1,AAA000001,01/13/2020,,Cook\n"
        "A7,AAA000007,01/13/2020,,{}\n"
    )
    expected = data.replace("01/13/2020,,{}", "#SLID,,#SLID").encode()
    assert blanked(data.format(OWN[header]).encode(), "accepted", drops_slid_rows=True) == expected


def test_a_workbook_keeps_other_peoples_values_and_their_types():
    others = {1: {"Hire Date": datetime(2020, 1, 13), "Annual Salary": 1234.5, "Last Name": "=1+1"}}
    data = as_xlsx(staff(LEFT), ["Run by: Quillfeather, Ysolde", "All companies"])
    book = openpyxl.load_workbook(io.BytesIO(data))
    headers = [cell.value for cell in book["Staff"][2]]
    for header, value in others[1].items():
        cell = book["Staff"].cell(3, headers.index(header) + 1, value)
        cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book["Staff"].cell(4, headers.index("Annual Salary") + 1, 2134).number_format = "00000"
    book["Staff"].cell(5, headers.index("Annual Salary") + 1, "#N/A")
    book.save(saved := io.BytesIO())

    new = blanked(saved.getvalue())

    assert [detail for detail in DETAILS if holds(new, detail)] == []
    after = openpyxl.load_workbook(io.BytesIO(new), data_only=True)
    assert after["Criteria"]["A2"].value == "All companies"
    for number in (2, 3, 4, 5, 12):
        assert [(c.value, c.data_type, c.number_format) for c in after["Staff"][number]] == [
            (c.value, c.data_type, c.number_format) for c in book["Staff"][number]
        ]


def with_second_sheet(*rows):
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(staff(LEFT))))
    sheet = book.create_sheet("Notes")
    for row in rows:
        sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_their_whole_row_goes_on_another_sheet_and_nobody_elses():
    data = with_second_sheet(
        ["Name", "SSN", "Manager"],
        ["Quillfeather, Ysolde", "987-65-4321", "Last1, First1"],
        ["987-65-4321", "Ysolde", "Quillfeather"],
        ["a7", "987-65-4321"],
        ["Last8, First8", "987-65-0008", "Quillfeather, Ysolde"],
        ["A9", "987-65-0009", "Quillfeather, Ysolde"],
    )

    sheet = openpyxl.load_workbook(io.BytesIO(blanked(data)))["Notes"]

    assert [list(filter(None, row)) for row in sheet.values] == [
        ["Name", "SSN", "Manager"],
        [],
        [],
        ["a7"],
        ["Last8, First8", "987-65-0008"],
        ["A9", "987-65-0009"],
    ]


def test_a_workbook_that_names_them_only_as_its_author_is_written_anew():
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(staff()[:6])))
    book.properties.creator = "Ysolde Quillfeather"
    book.save(saved := io.BytesIO())

    assert not holds(blanked(saved.getvalue()), "Quillfeather")
