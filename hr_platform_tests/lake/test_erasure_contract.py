"""Loading and erasure, as part of the contract of every lake."""

from hr_platform_tests.leaks import holds
from hr_platform_tests.privacy.planted import DETAILS, LEFT, as_xls, staff, with_a_fault
from hr_platform_tests.roster import as_csv


def test_the_details_leave_every_file_and_do_not_come_back(store, site):
    def load(files):
        site.load(*(site.export(name, content) for name, content in files.items()), expect=1)

    files = {
        "Staff_20250131.xls": as_xls(staff()),
        "Staff_20250228.csv": as_csv(staff(LEFT)),
        "Staff_20250301.csv": as_csv(with_a_fault()),
    }

    def holding():
        folders = ("unprocessed", "processed", "held", "silver/employee_snapshot", "staging/parsed")
        contents = {e.path: store.read(e.path) for folder in folders for e in store.files(folder)}
        return [path for path, data in contents.items() if any(holds(data, d) for d in DETAILS)]

    load(files)
    assert len(holding()) == 6

    site.change("erase", "A7", "--yes")
    assert holding() == []
    load(files | {"Staff_20250331.csv": files["Staff_20250228.csv"]})
    assert holding() == []
    assert "Staff_20250131.xlsx" in [entry.name for entry in store.files("processed")]
