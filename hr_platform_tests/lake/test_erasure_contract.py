"""Loading and erasure, as part of the contract of every lake."""

from hr_platform_tests.erasure.planted import DETAILS, LEFT, as_xls, staff
from hr_platform_tests.leaks import holds
from hr_platform_tests.loading.without_dagster import erase, install, load
from hr_platform_tests.roster import as_csv


def test_the_details_leave_every_file_and_do_not_come_back(store):
    installation = install(store)
    files = {
        "Staff_20250131.xls": as_xls(staff()),
        "Staff_20250228.csv": as_csv(staff(LEFT)),
        "Staff_20250301.csv": as_csv(staff(LEFT | {"Rehire Date": "never"})),
    }

    def holding():
        folders = ("unprocessed", "processed", "held", "silver/employee_snapshot", "staging/parsed")
        contents = {e.path: store.read(e.path) for folder in folders for e in store.files(folder)}
        return [path for path, data in contents.items() if any(holds(data, d) for d in DETAILS)]

    load(installation, files)
    assert len(holding()) == 6

    assert erase(installation, "A7").uncleared == []
    assert holding() == []
    load(installation, files | {"Staff_20250331.csv": files["Staff_20250228.csv"]})
    assert holding() == []
    assert "Staff_20250131.xlsx" in [entry.name for entry in store.files("processed")]
