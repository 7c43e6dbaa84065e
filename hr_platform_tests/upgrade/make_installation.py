"""Lives through a short history with a released hr-platform, and packs what that release stored.

    python -m hr_platform_tests.upgrade.make_installation path/to/hr-platform FOLDER ARCHIVE

Everyone in it is invented. Dagster stores its own and FOLDER's full paths, so install the release,
and put FOLDER, where a path says nothing about you, such as under /opt.
"""

import os
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from subprocess import PIPE

from hr_platform_tests.roster import roster
from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.site import Site, file_name, wait_until

RULES = """
[sensor]
interval_seconds = 1
settle_seconds = 1

[feeds.Contact]
folder = "contact"
mode = "upsert"
key = ["Id"]
person_column = "Id"

[feeds.Units]
folder = "units"
mode = "replace"

[feeds.Training]
folder = "training"
mode = "append"
types = { Hours = "integer" }
"""
LEAVER = {5: {"Position Status": "Terminated", "Termination Date": "01/15/2025"}}
# Made again when they are needed, and full of paths.
NOT_PACKED = ("dbt", "logs", "exports")


def live(site, command):
    variables = os.environ | {"LOGNAME": "operator"}

    def run(*arguments, expect=0):
        done = subprocess.run([command, *arguments], cwd=site.folder, env=variables, stdout=PIPE)
        assert done.returncode == expect, arguments
        return done.stdout

    def feed(name, files, expect=0):
        paths = [site.export(file, rows) for file, rows in files.items()]
        run("load", "--no-marts", "--feed", name, *paths, expect=expect)

    site.configure(RULES)
    run("load", site.export("0131", roster(20, LEAVER)))
    site.drop("0228", roster(21, LEAVER))
    serve = [command, "ui", "--port", str(free_port())]
    with subprocess.Popen(serve, cwd=site.folder, env=variables) as server:
        wait_until(lambda: len(site.names("processed")) == 2)
        time.sleep(60)  # The sensor goes on to refresh the marts.
        server.send_signal(signal.SIGTERM)

    run("load", site.export("0131", roster(20, LEAVER)), site.export("0228_09", roster(25, LEAVER)))
    run("withdraw", file_name("0228_09"), "--reason", "Run on the wrong day")
    run("load", site.export("0331", roster(14, LEAVER)), expect=1)
    run("release", file_name("0331"), "--reason", "The plant closed")
    run("load", site.export("0430", roster(6, LEAVER)), expect=1)

    feed("Contact", {"c1.csv": b"Id,Desk\nA1,north\nA2,east\nA5,desk-of-five\n"})
    feed("Contact", {"c2.csv": b"Id,Desk\nA1,south\n"})
    feed("Units", {"u1.csv": b"Code\nOLD1\n", "u2.csv": b"Code\nOLD2\n"})
    feed("Units", {"u3.csv": b"Code\nNEW1\n", "u4.csv": b"Code\nNEW2\n"})
    feed("Training", {"t1.csv": b"Id,Hours\nA1,1\n"})
    feed("Training", {"t2.csv": b"Id,Hours\nA2,10\n", "t3.csv": b"Id,Hours\nA3,many\n"}, expect=1)
    run("erase", "A5", "--yes")

    run("upload", site.export("0531", roster(15, LEAVER)))
    run("upload", site.export("undated.csv", roster(16, LEAVER)), "--date", "2025-06-30")
    run("upload", "--feed", "Training", site.export("t4.csv", b"Id,Hours\nA4,100\n"))
    (site.folder / "status.json").write_bytes(run("status", "--json"))


def anonymous(member):
    if Path(member.name).name in NOT_PACKED:
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    release, folder, archive = (Path(each).absolute() for each in sys.argv[1:])
    folder.mkdir()
    live(Site(folder), release)
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(folder, ".", filter=anonymous)
