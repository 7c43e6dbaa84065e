"""Reads the folder that `[extend] dbt_models` names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hr_platform.config import Extend
from hr_platform.errors import PlatformError
from hr_platform.lake.receipts import digest_of

_SUFFIXES = (".sql", ".yml", ".yaml", ".md")
# Subfolders that hold no models.
_APART = ("macros", "tests")


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    # The content of each file, by its path inside the folder.
    contents: dict[str, bytes]

    @classmethod
    def read(cls, extend: Extend) -> Self:
        folder = extend.folder / Path(extend.dbt_models or "").expanduser()
        if not folder.is_dir():
            raise PlatformError(f"There is no folder {folder}. Check dbt_models in hr.toml.")
        if extend.folder.resolve().is_relative_to(folder.resolve()):
            raise PlatformError('dbt_models must name a folder with only models, as in "models".')
        if (folder / "dbt_project.yml").exists():
            raise PlatformError(f"{folder} is a whole dbt project. Name its folder of models.")
        try:
            found = ((each.relative_to(folder), each) for each in sorted(folder.rglob("*")))
            contents = {
                path.as_posix(): file.read_bytes()
                for path, file in found
                if path.suffix in _SUFFIXES and file.is_file()
                if not any(part.startswith(".") for part in path.parts)
            }
        except OSError as error:
            raise PlatformError(f"{error.filename} cannot be read: {error.strerror}.") from None
        return cls(folder, contents)

    @property
    def digest(self) -> str:
        return digest_of(repr(self.contents))

    def in_project(self) -> dict[str, str]:
        """Each file's text, by its path in the dbt project that is made of them."""
        texts = {}
        for path, content in self.contents.items():
            place = path if path.partition("/")[0] in _APART else f"models/{path}"
            try:
                # Editors on Windows may start a file with a byte order mark, which dbt would keep.
                texts[place] = content.decode("utf-8-sig")
            except UnicodeDecodeError:
                raise PlatformError(f"{self.folder / path} is not UTF-8. Save it so.") from None
        return texts

    def original(self, place: str) -> Path:
        """The user's file behind a path in the project."""
        return self.folder.joinpath(Path(place).as_posix().removeprefix("models/"))


def files_mark(extend: Extend) -> str:
    """Text that changes with the user's models. It never fails: their build reports the error."""
    try:
        return ModelFiles.read(extend).digest if extend.dbt_models else ""
    except PlatformError as error:
        return str(error)
