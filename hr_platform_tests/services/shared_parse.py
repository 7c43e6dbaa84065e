"""Lets installations with the same settings share one parse by dbt, which takes seconds."""

import shutil

import pytest
from filelock import FileLock

from hr_platform.lake.receipts import digest_of
from hr_platform.marts import project


@pytest.fixture(scope="session", autouse=True)
def shared_parse(tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp()
    shared = (own if worker_id == "master" else own.parent) / "parses"
    parse, ours = project._parse, project.PROJECT_DIR

    def parse_or_copy(prepared, profile):
        home = prepared.profiles_dir.parent
        if prepared.project_dir != ours or str(home) not in profile:
            return parse(prepared, profile)
        # dbt parses again for another path to the warehouse, so that is given from its own folder.
        profile = profile.replace(str(home), "..")
        rules = {name: each for name, each in prepared.environment.items() if "HR_DBT" in name}
        kept = shared / digest_of(f"{profile}{rules}")
        with FileLock(f"{kept}.lock"):
            if not kept.exists():
                parse(prepared, profile)
                (kept / "target").mkdir(parents=True)
                source, target = prepared.profiles_dir, kept
            else:
                prepared.target_path.mkdir(exist_ok=True)
                source, target = kept, prepared.profiles_dir
            for name in ("profiles.yml", "manifest.json", f"target/{project.PARTIAL_PARSE}"):
                shutil.copy(source / name, target / name)
        return None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(project, "_parse", parse_or_copy)
        yield
