"""After any step the product equals the model, or has refused and said how to go on."""

import os

import pytest

from hr_platform_tests.cli.lifecycle import Walk

# For a long run, give the seeds as in 100-200.
FIRST, LAST = map(int, os.environ.get("HR_TEST_WALKS", "1-3").split("-"))
STEPS = 20


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_a_random_walk(tmp_path, seed):
    walk = Walk(tmp_path, seed)
    try:
        for _ in range(STEPS):
            walk.step()
        walk.mend()
        walk.check()
    finally:
        print("\n".join([*walk.story, str(dict(walk.tally))]))
