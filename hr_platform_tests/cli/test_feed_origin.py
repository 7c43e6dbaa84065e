"""Each row of a feed tells its file and that file's date."""

from datetime import UTC, date, datetime

ROWS = "SELECT Id, LoadedFile, LoadedFileDate FROM hr.T ORDER BY Id"


def load(site, files):
    for name, text in files.items():
        site.drop(name, text.encode(), "unprocessed/t")
    site.load()


def test_rows_have_their_file_and_a_files_own_column_of_that_name_stays(site):
    site.configure('[feeds.T]\nfolder = "t"\nmode = "upsert"\nkey = ["Id"]\n')
    first = datetime.now(UTC).date()
    load(site, {"a_2025-01-31.csv": "Id,LoadedFile\n1,mine\n2,ours\n"})
    load(site, {"b.csv": "Id,Loaded File\n2,theirs\n"})

    one, two = site.query(ROWS)
    assert one == ("1", "a_2025-01-31.csv", date(2025, 1, 31))
    assert two[1] == "b.csv"
    assert first <= two[2] <= datetime.now(UTC).date()
    assert site.query('SELECT OwnLoadedFile, "Loaded File" FROM hr.T ORDER BY Id') == [
        ("mine", None),
        (None, "theirs"),
    ]
    site.run("verify")
    site.execute("UPDATE hr.T SET LoadedFile = 'c.csv' WHERE Id = '1'")
    assert "T lacks 1 rows" in site.run("verify", expect=1).output


def test_an_older_table_gains_the_columns_without_a_new_file(site):
    site.configure('[feeds.T]\nfolder = "t"\nmode = "append"\nkey = ["Id"]\n')
    load(site, {"a_2025-01-31.csv": "Id\n1\n"})
    load(site, {"b_2025-02-28.csv": "Id\n2\n", "c_2025-02-28.csv": "Id\n3\n"})
    site.execute("ALTER TABLE hr.T DROP LoadedFile; ALTER TABLE hr.T DROP LoadedFileDate")
    site.run("verify")

    site.load()

    alone = ("1", "a_2025-01-31.csv", date(2025, 1, 31))
    assert site.query(ROWS) == [alone, ("2", None, None), ("3", None, None)]
    site.run("verify")
    site.change("backfill")
    assert site.query(ROWS) == [
        alone,
        ("2", "b_2025-02-28.csv", date(2025, 2, 28)),
        ("3", "c_2025-02-28.csv", date(2025, 2, 28)),
    ]
