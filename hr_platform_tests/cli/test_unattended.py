"""ADP's deliveries, from a real SFTP server to the warehouse, under the real daemon."""

from datetime import datetime

import pytest

from hr_platform_tests.cli.test_faults import needs_posix
from hr_platform_tests.cli.test_parts import COMPANIES, PARTS, staff
from hr_platform_tests.roster import as_csv
from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.site import kill_group, wait_until


@needs_posix
@pytest.mark.stored_instance
def test_three_parts_with_fixed_names_become_one_snapshot(site, sftp):
    site.configure(f"{PARTS}\n[sensor]\ninterval_seconds = 1\nsettle_seconds = 1")
    for minute, company in enumerate(COMPANIES):
        sftp.put(f"{company}.csv", as_csv(staff(company)), datetime(2025, 1, 31, 6, minute))

    with site.spawn("ui", "--port", free_port(), start_new_session=True) as server:
        try:
            wait_until(lambda: site.states() == ["loaded"] * 3, seconds=400)
        finally:
            kill_group(server)

    site.run("verify")
    assert site.counts() == {"0131": 24}
    assert site.query("SELECT count(*) FROM hr.LoadLog") == [(1,)]
