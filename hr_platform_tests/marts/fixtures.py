from functools import partial

import pytest

from hr_platform.config import Metrics
from hr_platform_tests.marts.snapshots import LISTED, Installation, compiled_nodes, run_compiled

METRICS = Metrics(voluntary_reasons=("quit", "07", "08"), involuntary_reasons=("FIRED", "8"))


@pytest.fixture(scope="session")
def empty_installation(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("marts"), METRICS, attributes=LISTED)
    installation.build()
    return installation


@pytest.fixture(scope="session")
def compiled(empty_installation):
    return compiled_nodes(empty_installation.project)


@pytest.fixture(scope="session")
def marts_of(compiled):
    return partial(run_compiled, compiled)
