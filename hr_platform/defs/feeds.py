"""Each feed of hr.toml as an asset, with a job of its own."""

import dagster as dg

from hr_platform.config import Feed
from hr_platform.defs.steps import step
from hr_platform.loading.installation import Installation


class FeedConfig(dg.Config):
    # The sensor names the files that it saw settle. Without a list, all are taken.
    settled: list[str] | None = None


def feed_job_name(name: str) -> str:
    return f"load_feed_{name}"


def feed_definitions(feeds: dict[str, Feed]) -> dg.Definitions:
    assets = {name: _feed_asset(name, feed) for name, feed in feeds.items()}
    jobs = [dg.define_asset_job(feed_job_name(name), [asset]) for name, asset in assets.items()]
    return dg.Definitions(assets=list(assets.values()), jobs=jobs)


def _feed_asset(name: str, feed: Feed) -> dg.AssetsDefinition:
    grain = " and ".join(feed.key) if feed.key and feed.mode != "append" else "row that was sent"

    @dg.asset(
        name=name,
        group_name="feeds",
        kinds={"table"},
        description=f"One row for each {grain}, from the folder {feed.folder} ({feed.mode}).",
        check_specs=[
            dg.AssetCheckSpec("batch_not_held", asset=name, description="No row was at fault.")
        ],
    )
    def table(
        context: dg.AssetExecutionContext,
        config: FeedConfig,
        installation: dg.ResourceParam[Installation],
    ) -> dg.MaterializeResult:
        from hr_platform.loading.feeds import load_feed
        from hr_platform.warehouse.feed_tables import describe_table

        with step(), installation.warehouse as warehouse:
            receipts = load_feed(installation, name, context.run.run_id, config.settled)
            columns, rows = describe_table(warehouse, name)
        held = [f"{each.name}: {each.reason}" for each in receipts if each.verdict == "held"]
        return dg.MaterializeResult(
            metadata={
                "files": len(receipts),
                "dagster/row_count": rows,
                "dagster/column_schema": dg.TableSchema.from_name_type_dict(columns),
            },
            check_results=[
                dg.AssetCheckResult(passed=not held, metadata={"held": "\n".join(held)})
            ],
        )

    return table
