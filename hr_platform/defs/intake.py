"""Intake: the asset that accepts or holds files, before any date is a partition."""

from datetime import date

import dagster as dg

from hr_platform.defs.partitions import set_partitions
from hr_platform.defs.steps import step
from hr_platform.errors import SomeFilesError
from hr_platform.lake.receipts import checksum_of
from hr_platform.loading.installation import Installation
from hr_platform.loading.intake import judge_files, remove_leftovers
from hr_platform.loading.judge import Judge
from hr_platform.loading.settling import settle

KEY = dg.AssetKey("export_intake")
MOST_HELD_FILES_LISTED = 50


class IntakeConfig(dg.Config):
    # The sensor names the files that have stopped growing. Without a list, all are taken.
    settled: list[str] | None = None
    # A backfill's first and last date.
    rebuild: list[str] | None = None


@dg.asset(
    key=KEY,
    group_name="lake",
    kinds={"csv", "excel"},
    description="One receipt for each file that arrives in unprocessed/. Files are read oldest "
    "first, and each is accepted or held with its reason.",
    check_specs=[
        dg.AssetCheckSpec(
            "no_file_held", asset=KEY, description="No file waits in held/ for a decision."
        )
    ],
)
def export_intake(
    context: dg.AssetExecutionContext,
    config: IntakeConfig,
    installation: dg.ResourceParam[Installation],
) -> dg.MaterializeResult:
    ledger = installation.lake.ledger

    with step(), installation.warehouse as warehouse:
        first, last = map(date.fromisoformat, config.rebuild) if config.rebuild else (None, None)
        span = (first, last) if first and last else None
        judge = Judge(installation, warehouse.prepare())
        failures = judge_files(installation, judge, settled=config.settled, rebuild=span)
        failures += settle(installation, context.run.run_id, rebuild=span)
        set_partitions(context.instance, ledger.winners())
        remove_leftovers(installation.lake)
        if failures:
            more = [f"And {len(failures) - 3} more."] if len(failures) > 3 else []
            raise SomeFilesError("\n".join(failures[:3] + more))

    held = sorted(
        (each for each in ledger.receipts.values() if each.verdict == "held"),
        key=lambda one: one.rank,
    )
    reasons = "\n".join(f"{each.name}: {each.reason}" for each in held[-MOST_HELD_FILES_LISTED:])
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": len(ledger.receipts),
            "files to load": len(ledger.open_ids),
            "rules": rules_mark(installation),
        },
        check_results=[
            dg.AssetCheckResult(
                passed=not held,
                metadata={"files held": len(held), "reasons": dg.MetadataValue.text(reasons)},
            )
        ],
    )


def rules_mark(installation: Installation) -> str:
    return checksum_of(installation.config.judging_rules.encode())[:16]


def rules_changed(instance: dg.DagsterInstance, installation: Installation) -> bool:
    """Whether hr.toml has changed since this instance's last intake."""
    event = instance.get_latest_materialization_event(KEY)
    if event and event.asset_materialization:
        return event.asset_materialization.metadata["rules"].value != rules_mark(installation)
    return bool(installation.lake.store.files(installation.lake.receipts))


intake_files = dg.define_asset_job(
    "intake_files", [export_intake], description="Accepts or holds every waiting file."
)
