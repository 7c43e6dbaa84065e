"""Keeps --out from replacing an export, or anything that the installation has stored."""

from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from hr_platform.errors import UsageError
from hr_platform.settings import Settings

# Listed, since HR_HOME may be a folder that also has the user's own files.
_HOME_FOLDERS = ("lake", "console", "dagster", "dbt", "logs", "running", "scratch")
_LIST_START = "\ufeffmonth_start,person_id,".encode()
# A workbook is our list or our report if one of these parts has this text near its start.
_WORKBOOK_MARKS = {
    "xl/worksheets/sheet1.xml": b"<is><t>month_start</t></is>",
    "docProps/core.xml": b"<dc:title>Workforce report",
}
_BEGINNING = 100_000


def check_out(out: Path, settings: Settings) -> None:
    """Refuse a path among the installation's files, and a spreadsheet that is not one of ours."""
    folders = [settings.home / name for name in _HOME_FOLDERS]
    if settings.lake == "local" and settings.lake_path:
        folders.append(settings.lake_path)
    # A link may lead into such a folder, or lie in one.
    places = out.resolve(), out.parent.resolve()
    for folder in folders:
        if any(place.is_relative_to(folder.resolve()) for place in places):
            raise UsageError(
                f"{out} is inside {folder}, where the platform keeps its own files. "
                "Choose another folder."
            )
    is_spreadsheet = out.suffix.lower() in (".csv", ".xlsx")
    if is_spreadsheet and out.is_file() and out.stat().st_size and not _is_ours(out):
        raise UsageError(
            f"{out} exists, and is not a list or report as hr-platform wrote it. "
            "Choose another name, or delete it first."
        )


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(len(_LIST_START)) == _LIST_START:
            return True
    with suppress(BadZipFile), ZipFile(path) as package:
        for name in _WORKBOOK_MARKS.keys() & package.namelist():
            with package.open(name) as part:
                if _WORKBOOK_MARKS[name] in part.read(_BEGINNING):
                    return True
    return False
