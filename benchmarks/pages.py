"""The console's pages for a small company and a large one, each with three years of exports."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx2

from benchmarks.files import with_three_years
from benchmarks.measuring import clean_environment, target

SMALL, LARGE = 500, 50_000
PAGES = {
    "Home": "/",
    "Files": "/files",
    "Explore": "/explore",
    "Explore, by two": "/explore?measure=turnover_rate&by=location_code&by=month_start",
    "Leavers": "/explore/people?measure=exits",
    "Roster": "/explore/people?measure=closing_headcount",
    "Search": "/people",
    "One person": "/person?id=INV0000012",
    "To fix": "/fixes",
    "Pay": "/pay",
}


def run(folder: Path, repeats: int) -> None:
    """The first visit after a refresh works out what later ones reuse, so both are shown."""
    places = [with_three_years(folder, people) for people in (SMALL, LARGE)]
    with _console(places[0]) as small, _console(places[1]) as large:
        print(f"\nThe console with {SMALL:,} and {LARGE:,} people (median of {repeats})")
        for name, path in PAGES.items():
            first, *later = (
                [_seconds(client, path) for client in (small, large)] for _ in range(1 + repeats)
            )
            usual = [median(each) for each in zip(*later, strict=True)]
            for visit, (few, many) in {"first visit": first, "later": usual}.items():
                print(f"  {f'{name}, {visit}':<36}{few:>9.3f} s{many:>9.3f} s{many / few:>7.1f} x")
            target(f"{name}, times the small company's", usual[1] / usual[0], 3)


@contextmanager
def _console(place: Path) -> Iterator[httpx2.Client]:
    with subprocess.Popen(
        [sys.executable, "-m", "hr_platform", "console"],
        cwd=place,
        env=clean_environment(),
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as server:
        try:
            address = server.stdout.readline().split()[-1]
            base = address.partition("/?")[0]
            with httpx2.Client(base_url=base, timeout=None, trust_env=False) as client:
                client.get(address)
                yield client
        finally:
            server.terminate()


def _seconds(client: httpx2.Client, path: str) -> float:
    form = None
    if path == PAGES["Search"]:
        form = {"text": "an", "csrf": re.search('"csrf" value="(.*?)"', client.get(path).text)[1]}
    started = time.perf_counter()
    client.request("POST" if form else "GET", path, data=form).raise_for_status()
    return time.perf_counter() - started
