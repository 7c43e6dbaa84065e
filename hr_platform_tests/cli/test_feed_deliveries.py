"""Feeds' files as they really come: late, twice, respelled, or without a header."""

import pytest

from hr_platform_tests.cli.small_feed import declare, rows, send
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import roster

SECRET = "987654321"


def load(site, name, text, expect=0):
    return site.load("--feed", "T", site.export(name, text.encode()), expect=expect).output


def columns(site):
    return [each[0] for each in site.query("DESCRIBE hr.T") if not each[0].startswith("Loaded")]


def outside_the_files(site, detail):
    return [
        e for e in files_holding(site.home, detail) if e.parent.name != "t" or ".errors" in e.name
    ]


def test_a_replace_feed_has_its_newest_date_and_falls_back_to_the_one_before(site):
    declare(site, "replace")
    send(site, t_20250131="jan,1", east_20250331="east,3", west_20250331="west,3")
    assert rows(site) == "east,3 west,3"

    assert "t_20250228.csv: superseded" in send(site, t_20250228="feb,2").output
    assert rows(site) == "east,3 west,3"
    assert site.states() == ["superseded", "loaded", "loaded", "superseded"]

    for name in ("east", "west"):
        site.change("withdraw", f"{name}_20250331.csv", "--reason", "wrong")
    assert (rows(site), site.steps()) == ("feb,2", [])


def test_a_late_upsert_adds_its_keys_and_overwrites_no_newer_row(site):
    declare(site, "upsert")
    send(site, t_20250228="x,2")
    send(site, t_20250131="x,1 y,1")

    assert rows(site) == "x,2 y,1"


def test_an_append_file_under_another_name_is_a_duplicate_unless_the_date_differs(site):
    declare(site, "append", 'person_column = "Id"')
    left = {2: {"Position Status": "Terminated", "Termination Date": "01/15/2025"}}
    site.load(site.export("0131", roster(3, left)))
    content = f"A1,1 A2,{SECRET}"
    send(site, **{"t_20250131": content, "t_20250131 (1)": content})
    site.change("erase", "A2", "--yes")

    send(site, **{"t (1)": content, "t_20250228": content})

    assert site.states()[1:] == ["loaded", "duplicate", "duplicate", "loaded"]
    assert rows(site) == "A1,1 A1,1"
    assert files_holding(site.lake, SECRET) == []
    site.run("verify")


def test_respelled_headers_fill_the_same_columns(site):
    site.configure('[feeds.T]\nfolder = "t"\nmode = "append"\ntypes = { "Date of Hire" = "date" }')
    site.drop("a.csv", b"Id,Last Name,Date of Hire\n1,Quillon,01/15/2020\n", "unprocessed/t")
    load(site, "b.csv", "Id,Last_Name,DATE_OF_HIRE\n2,Tesk,02/03/2025\n")
    load(site, "c.csv", "ID,LastName,date-of-hire\n3,Orm,02/04/2025\n")
    assert columns(site) == ["Id", "Last Name", "Date of Hire"]

    # The twins that 0.1.0 made.
    site.execute("ALTER TABLE hr.T ADD Last_Name TEXT; ALTER TABLE hr.T ADD DATE_OF_HIRE TEXT")
    load(site, "d.csv", "Id,Last_Name,DATE_OF_HIRE\n4,Vey,02/05/2025\n")

    chosen = 'SELECT "Last Name", Last_Name, day("Date of Hire") FROM hr.T ORDER BY Id'
    assert site.query(chosen) == [
        ("Quillon", None, 15), ("Tesk", None, 3), ("Orm", None, 4), (None, "Vey", 5),
    ]  # fmt: skip


def test_a_renamed_dropped_column_is_held_and_no_release_or_rebuild_loads_it(site):
    declare(site, "append", 'drop = ["SSN"]')
    load(site, "a.csv", f"Id,N,SSN\nx,1,{SECRET}\n")
    assert "it lacks SSN" in load(site, "b.csv", f"Id,N,Tax No,Team\ny,2,{SECRET},red\n", expect=1)

    site.change("release", "b.csv", "--reason", "urgent")
    site.warehouse.unlink()
    site.change("backfill")
    assert (rows(site), columns(site)) == ("x,1 y,2", ["Id", "N"])

    declaration = '[feeds.T]\nfolder = "t"\nmode = "append"\ntypes = { Team = "text" }\n'
    site.configure(declaration + 'drop = ["SSN", "Tax No"]')
    load(site, "c.csv", f"Id,N,Tax No,Team\nz,3,{SECRET},blue\n")
    site.change("backfill")
    assert site.query("SELECT Team FROM hr.T ORDER BY Id") == [(None,), ("red",), ("blue",)]
    assert outside_the_files(site, SECRET) == []


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_backfill_under_a_new_drop_leaves_no_byte_under_either_name(site, mode):
    declare(site, mode)
    load(site, "a.csv", f"Id,N,SSN\nx,1,{SECRET}\n")
    load(site, "b.csv", f"Id,N,Tax No\ny,2,{SECRET}\n")
    declare(site, mode, 'drop = ["SSN"]')
    assert "has the new Tax No" in site.change("backfill", expect=1).output
    declare(site, mode, 'drop = ["SSN", "Tax No"]')
    assert "hr-platform backfill" in site.run("verify", expect=1).output

    site.change("backfill")

    assert rows(site).endswith("y,2")
    assert outside_the_files(site, SECRET) == []


@pytest.mark.stored_instance
def test_no_cell_of_a_file_without_a_header_is_stored_or_sent(site, mail):
    site.configure('[feeds.T]\nfolder = "t"\nmode = "append"')

    output = load(site, "a.csv", "Ysolde,Quillfeather\nTam,Oakhollow\n", expect=1)
    output += site.change("release", "a.csv", "--reason", "try", expect=1).output

    assert "cannot be told from its rows" in output
    assert "Quillfeather" not in output + repr(vars(mail))
    assert outside_the_files(site, "Quillfeather") == []


def test_a_release_settles_the_decimal_mark_for_later_files_and_rebuilds(site):
    site.configure('[feeds.T]\nfolder = "t"\nmode = "append"\ntypes = { N = "float" }')
    assert "thousands or decimals" in load(site, "a.csv", "Id;N\nx;1.200\n", expect=1)

    site.change("release", "a.csv", "--reason", "a rate")
    load(site, "b.csv", "Id;N\ny;1,200\n")
    site.change("backfill")

    assert rows(site) == "x,1.2 y,1200.0"


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("append", "TIMESTAMP"),
        ("replace", "TIMESTAMP_MS"),
        ("append", "TIMESTAMP_S"),
        ("replace", "TIMESTAMPTZ"),
    ],
)
def test_a_rebuild_spares_a_row_that_was_stamped_beside_the_feed_s_own(site, mode, kind):
    declare(site, mode)
    site.home.mkdir(exist_ok=True)
    site.execute(f"CREATE SCHEMA hr; CREATE TABLE hr.T (Id TEXT, N INT, LoadedAt {kind})")
    send(site, a="x,1")
    gap = "2 seconds" if kind == "TIMESTAMP_S" else "2 milliseconds"
    own = f"SELECT 'own', 9, LoadedAt + INTERVAL '{gap}' FROM hr.T"
    site.execute(f"INSERT INTO hr.T (Id, N, LoadedAt) {own}")

    site.change("backfill")

    assert rows(site) == "own,9 x,1"


@pytest.mark.parametrize(("mode", "count"), [("upsert", 1), ("replace", 2)])
def test_rows_from_elsewhere_that_a_file_replaces_are_counted_for_good(site, mode, count):
    declare(site, mode)
    assert "elsewhere" not in send(site, a="x,1").output
    site.execute("INSERT INTO hr.T (Id, N) VALUES ('y', 9), ('z', 9)")
    note = f"rows from elsewhere that its load replaced for good: {count}"

    assert note in send(site, b="x,2 y,2").output
    assert note in site.change("withdraw", "b.csv", "--reason", "wrong").output


@pytest.mark.parametrize("declaration", ["", '[feeds.U]\nfolder = "t"\nmode = "append"'])
def test_status_keeps_the_files_of_a_feed_that_has_left_the_settings(site, declaration):
    declare(site, "append")
    send(site, a="x,1")
    site.configure(declaration)

    (file,) = site.status()

    assert (file["name"], file["feed"], file["state"]) == ("a.csv", "T", "loaded")
    assert "no longer in hr.toml" in file["notes"][0]


def test_a_former_feed_keeps_its_files_states_and_none_is_taken_for_an_export(site):
    declare(site, "replace")
    send(site, a="x,1")
    send(site, b="y,2")
    site.configure("")

    assert site.states() == ["superseded", "loaded"]
    assert "not loaded" not in site.run("verify").output
