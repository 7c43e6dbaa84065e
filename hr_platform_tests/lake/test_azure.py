"""What only the Azure lake must survive, with the real client against our loopback server."""

import logging
import traceback
from datetime import UTC, datetime, timedelta

import pytest

from hr_platform.entra import SignInError
from hr_platform.lake import azure
from hr_platform.lake.azure import AzureStore
from hr_platform.lake.azure_settings import AzureLakeSettings
from hr_platform.lake.store import ChangedError, LakeError, MissingError, TakenError
from hr_platform_tests.services.dfs import (
    CONTAINER,
    FAULTS,
    ROOT,
    SAS_TOKEN,
    SIGNATURE,
    dfs_server,
)
from hr_platform_tests.services.dfs_files import RefusedError
from hr_platform_tests.services.entra import entra_server
from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.services.loopback import make_certificate
from hr_platform_tests.services.proxy import PASSWORD, web_proxy


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(azure, "PAUSES", (0.0,) * 3)


@pytest.fixture
def lake(dfs):
    return AzureStore(AzureLakeSettings.load())


def round_trip(lake):
    lake.write("in/a.csv", b"rows")
    lake.move("in/a.csv", "out/a.csv", version=lake.files("in")[0].version)
    return lake.read("out/a.csv")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "operation", ["create", "append", "flush", "rename", "list", "stat", "read", "delete"]
)
def test_each_request_survives_each_fault(dfs, lake, operation, fault):
    dfs.planned[operation] = [fault, None, fault, fault]
    dfs.put("out/old.csv", b"old")

    lake.delete("out/old.csv", lake.stat("out/old.csv").version)

    assert round_trip(lake) == b"rows"
    assert dfs.files() == {"out/a.csv": b"rows"}


@pytest.mark.parametrize("operation", ["list", "read"])
def test_an_answer_that_breaks_off_is_asked_for_again(dfs, lake, operation):
    dfs.planned[operation] = ["cut short"]

    assert round_trip(lake) == b"rows"


def test_a_fault_on_a_later_page_loses_and_repeats_no_file(dfs, lake):
    paths = [f"in/{number}.csv" for number in range(10)]
    for path in paths:
        dfs.put(path, b"x")
    dfs.planned["list"] = [None, None, "drop"]

    assert [entry.path for entry in lake.files("in")] == paths


def test_the_pause_that_azure_asks_for_is_kept(dfs, lake, monkeypatch):
    pauses = []
    monkeypatch.setattr(azure, "PAUSES", (7.0, 7.0))
    monkeypatch.setattr("tenacity.nap.time.sleep", pauses.append)
    dfs.planned["list"] = ["throttle", "drop"]

    lake.files("in")

    assert pauses == [0, pytest.approx(8, abs=1)]


def test_a_large_file_is_invisible_until_its_last_chunk(dfs, lake, monkeypatch):
    monkeypatch.setattr(azure, "CHUNK_BYTES", 4)
    seen = []
    dfs.planned["append"] = [None, "lose answer", lambda: seen.extend(dfs.files())]

    lake.write("in/a.csv", b"0123456789")

    assert [name[:4] for name in seen] == ["in/."]
    assert dfs.files() == {"in/a.csv": b"0123456789"}


def test_a_file_replaced_in_mid_download_is_not_spliced(dfs, lake):
    size = 33 * 2**20
    dfs.put("in/a.csv", b"1" * size)
    dfs.planned["read"] = [None, lambda: dfs.put("in/a.csv", b"2" * size)]

    with pytest.raises(ChangedError):
        lake.read("in/a.csv")


def test_a_rename_is_conditional_on_the_service_too(dfs, lake):
    dfs.put("in/a.csv", b"first")
    version = lake.stat("in/a.csv").version

    dfs.planned["rename"] = [lambda: dfs.put("in/b.csv", b"rival")]
    with pytest.raises(TakenError):
        lake.move("in/a.csv", "in/b.csv")
    dfs.planned["rename"] = [lambda: dfs.put("in/a.csv", b"later")]
    with pytest.raises(ChangedError):
        lake.move("in/a.csv", "in/c.csv", version=version)

    version = lake.stat("in/a.csv").version
    dfs.planned["rename"] = [lambda: dfs.put("in/a.csv", b"last")]
    with pytest.raises(ChangedError):
        lake.write("in/a.csv", b"stale", version=version)

    assert dfs.files() == {"in/a.csv": b"last", "in/b.csv": b"rival"}


def test_a_rivals_file_is_not_taken_for_a_rename_that_got_no_answer(dfs, lake):
    dfs.planned["rename"] = [lambda: dfs.put("in/a.csv", b"rival") or "drop"]

    with pytest.raises(TakenError):
        lake.write("in/a.csv", b"equal")

    assert dfs.files() == {"in/a.csv": b"rival"}


def test_an_old_target_is_not_taken_for_a_rename_that_got_no_answer(dfs, lake):
    dfs.put("in/a.csv", b"new")
    dfs.put("in/b.csv", b"old")
    dfs.planned["rename"] = [lambda: dfs.container.nodes.pop(f"{ROOT}/in/a.csv") and "drop"]

    with pytest.raises(MissingError):
        lake.move("in/a.csv", "in/b.csv", replace=True)


def test_a_rename_that_lands_late_is_a_success(dfs, lake):
    def land():
        dfs.put("in/b.csv", dfs.container.nodes.pop(f"{ROOT}/in/a.csv").content)

    dfs.put("in/a.csv", b"rows")
    dfs.planned["rename"] = ["drop", land]

    lake.move("in/a.csv", "in/b.csv")

    assert dfs.files() == {"in/b.csv": b"rows"}


def test_a_write_whose_file_was_taken_on_at_once_is_a_success(dfs, lake):
    dfs.planned["rename"] = ["lose answer"]
    dfs.planned["stat"] = [None, lambda: dfs.container.nodes.pop(f"{ROOT}/in/a.csv") and None]

    lake.write("in/a.csv", b"rows")

    assert dfs.files() == {}


def test_a_new_arrival_is_not_moved_by_the_repeat_of_a_rename(dfs, lake):
    dfs.put("in/a.csv", b"first")
    dfs.planned["rename"] = ["lose answer"]
    dfs.planned["stat"] = [None, None, lambda: dfs.put("in/a.csv", b"later")]

    lake.move("in/a.csv", "in/b.csv", replace=True)

    assert dfs.files() == {"in/a.csv": b"later", "in/b.csv": b"first"}


def test_a_question_mark_does_not_misdirect_a_rename(dfs, lake):
    lake.write("in/final?.csv", b"rows")
    lake.move("in/final?.csv", "in/final?v=2.csv")

    assert dfs.files() == {"in/final?v=2.csv": b"rows"}


def test_a_failed_write_spares_the_old_file_and_is_cleared_later(dfs, lake):
    dfs.put("in/a.csv", b"old")
    dfs.planned["flush"] = ["drop"] * 4
    dfs.planned["delete"] = ["drop"]
    with pytest.raises(LakeError, match="no answer"):
        lake.write("in/a.csv", b"new", replace=True)

    lake.remove_unfinished("in", datetime.now(UTC) - timedelta(hours=1))
    assert len(dfs.files()) == 2
    lake.remove_unfinished("in", datetime.now(UTC) + timedelta(hours=1))
    assert dfs.files() == {"in/a.csv": b"old"}


def test_a_mistyped_container_is_not_an_empty_lake(dfs, monkeypatch):
    monkeypatch.setenv("HR_LAKE_URL", dfs.environment["HR_LAKE_URL"].replace(CONTAINER, "poeple"))
    lake = AzureStore(AzureLakeSettings.load())

    for action in (lake.files, lake.stat, lake.delete):
        with pytest.raises(LakeError, match="Check HR_LAKE_URL"):
            action("in")


def test_a_wrong_key_is_one_line_and_not_retried(dfs, monkeypatch):
    monkeypatch.setenv("HR_LAKE_ACCOUNT_KEY", "d3Jvbmc=")

    with pytest.raises(LakeError, match=r"^[^\n]*credentials were refused[^\n]*$"):
        AzureStore(AzureLakeSettings.load()).files("in")
    assert len(dfs.requests) == 1


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("drop", "no answer"),
        ("busy", "stayed busy"),
        (RefusedError(403, "AuthorizationPermissionMismatch"), "Storage Blob Data Contributor"),
        (RefusedError(409, "EndpointUnsupportedAccountFeatures"), "hierarchical namespace"),
    ],
)
def test_a_sas_token_works_and_reaches_no_error_or_log(dfs, monkeypatch, caplog, fault, advice):
    caplog.set_level(logging.DEBUG)
    set_variables(monkeypatch, {"HR_LAKE_AUTH": "sas", "HR_LAKE_SAS_TOKEN": f"?{SAS_TOKEN}"})
    lake = AzureStore(AzureLakeSettings.load())
    assert round_trip(lake) == b"rows"
    dfs.planned["rename"] = [fault] * 4

    with pytest.raises(LakeError, match=advice) as failure:
        lake.move("out/a.csv", "out/b.csv")

    assert failure.value.__context__ is None
    assert SIGNATURE not in str(failure.value)
    assert caplog.records == []


@pytest.fixture
def company(tmp_path, monkeypatch):
    """A service principal, and a lake under its own host names, behind a proxy."""
    certificate = make_certificate(tmp_path)
    with (
        dfs_server(certificate=certificate) as dfs,
        entra_server(certificate) as entra,
        web_proxy() as proxy,
    ):
        url = f"https://hrtest.dfs.localhost:{dfs.port}/{CONTAINER}/{ROOT}"
        set_variables(monkeypatch, entra.environment | {"HR_LAKE_URL": url, "HR_PROXY": proxy.url})
        yield dfs, entra, proxy


def test_a_service_principal_reaches_both_hosts_through_the_proxy(company):
    dfs, entra, proxy = company

    assert round_trip(AzureStore(AzureLakeSettings.load())) == b"rows"

    assert entra.scopes == ["https://storage.azure.com/.default"]
    assert proxy.tunnels == {
        entra.environment["AZURE_AUTHORITY_HOST"].removeprefix("https://"),
        f"hrtest.dfs.localhost:{dfs.port}",
        f"hrtest.blob.localhost:{dfs.port}",
    }


def test_an_untrusted_certificate_is_refused_through_the_proxy(company, monkeypatch):
    dfs, _, _ = company
    monkeypatch.delenv("HR_CA_BUNDLE")
    set_variables(monkeypatch, {"HR_LAKE_AUTH": "sas", "HR_LAKE_SAS_TOKEN": SAS_TOKEN})

    with pytest.raises(LakeError, match="certificate is not trusted") as failure:
        AzureStore(AzureLakeSettings.load()).files("in")

    assert dfs.requests == []
    assert PASSWORD not in "".join(traceback.format_exception(failure.value))


def test_a_wrong_client_secret_is_named_by_the_lake(company, monkeypatch):
    monkeypatch.setenv("AZURE_CLIENT_SECRET", "mistyped")

    with pytest.raises(SignInError, match="AZURE_CLIENT_SECRET is wrong"):
        AzureStore(AzureLakeSettings.load()).files("in")
