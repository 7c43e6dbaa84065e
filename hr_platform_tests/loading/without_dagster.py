"""The steps that the assets take, for suites that run on many lakes or warehouses."""

from hr_platform.config import Config
from hr_platform.lake.lake import Lake, open_store
from hr_platform.loading import erasing
from hr_platform.loading.feeds import load_feed
from hr_platform.loading.installation import Installation
from hr_platform.loading.intake import judge_files
from hr_platform.loading.judge import Judge
from hr_platform.loading.settling import archive_committed, settle
from hr_platform.loading.snapshots import commit_snapshot, winning_snapshots
from hr_platform.settings import Settings


def install(store=None, **config):
    settings = Settings.load()
    return Installation(settings, Config(**config), Lake(store or open_store(settings), settings))


def take_in(installation, files):
    """Returns the snapshots that are ready to commit."""
    lake = installation.lake
    for name, content in files.items():
        lake.store.write(f"{lake.unprocessed}/{name}", content)
    with installation.warehouse as warehouse:
        assert judge_files(installation, Judge(installation, warehouse.prepare())) == []
        assert settle(installation, "run") == []
    return winning_snapshots(lake, {each.snapshot_date for each in lake.ledger.open})


def commit(installation, snapshots):
    with installation.warehouse:
        for snapshot in snapshots:
            snapshot.publish()
            commit_snapshot(installation, snapshot, "run")
        archive_committed(installation, [each.day for each in snapshots], "run")


def load(installation, files):
    with installation.warehouse:
        commit(installation, take_in(installation, files))
        for name in installation.config.feeds:
            load_feed(installation, name, "run")


def erase(installation, *ids):
    return erasing.erase(installation, ids, "someone", write=True)
