"""Runs a command of hr-platform with the comparison left out."""

from unittest.mock import patch

from hr_platform.cli.app import main
from hr_platform.ingest.exports.objections import Objections
from hr_platform.lake.receipts import Changes

nothing = Objections([], {}, set(), Changes(since=None, joined=0, left=0, vanished=0))
with patch("hr_platform.ingest.exports.export_source.compare", return_value=nothing):
    main()
