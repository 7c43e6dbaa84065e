"""Everything but the marts, whose import would cost each load a second."""

from collections.abc import Callable

import dagster as dg

from hr_platform.defs.corrections import release_file, withdraw_file
from hr_platform.defs.erasure import erase_people
from hr_platform.defs.feeds import feed_definitions
from hr_platform.defs.intake import export_intake, intake_files
from hr_platform.defs.io_managers import IO_MANAGERS
from hr_platform.defs.resources import installation_resource
from hr_platform.defs.snapshots import load_snapshots, snapshot_assets
from hr_platform.loading.installation import Installation


def core_definitions(load: Callable[[], Installation]) -> dg.Definitions:
    core = dg.Definitions(
        assets=[export_intake, *snapshot_assets],
        jobs=[intake_files, load_snapshots, release_file, withdraw_file, erase_people],
        resources={
            "installation": installation_resource(load),
            # Steps that return nothing must not leave files on one worker's disk.
            "io_manager": dg.mem_io_manager,
            **IO_MANAGERS,
        },
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(core, feed_definitions(load().config.feeds))
