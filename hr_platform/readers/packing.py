"""Takes a file out of its gzip or zip, and puts a changed one back."""

import gzip
import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from hr_platform.readers import limits
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.signatures import GZIP, ZIP, check_parts

WORKBOOK_PART = "xl/workbook.xml"
# What the standard library raises for a file that is cut short, scrambled or encrypted.
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True)
class Unpacked:
    """A file's content, and how it was packed."""

    content: bytes
    packing: Literal["gzip", "zip"] | None = None
    # Its name inside a zip.
    name: str = ""

    def repacked(self, content: bytes) -> bytes:
        """Pack other content in the same way. No time is stored, so checksums repeat."""
        if self.packing == "gzip":
            return gzip.compress(content, compresslevel=6, mtime=0)
        if self.packing == "zip":
            became_xlsx = content.startswith(ZIP) and self.name.lower().endswith(".xls")
            entry = zipfile.ZipInfo(f"{self.name}x" if became_xlsx else self.name)
            with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
                archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
            return result.getvalue()
        return content


def unpack(data: bytes) -> Unpacked:
    """The file inside a gzip or a zip. Any other, such as a workbook, is its own content."""
    limits.check_size(len(data))
    try:
        if data.startswith(GZIP):
            return _checked(Unpacked(_gunzip(data), "gzip"))
        return _checked(_unzip(data)) if _is_archive(data) else Unpacked(data)
    except _DAMAGE:
        pass
    # The library's error may quote the file, so it is not chained to ours.
    raise UnreadableFile(
        "it is a zip or gzip that is damaged, cut short or has a password; send it again, unpacked"
    )


def _is_archive(data: bytes) -> bool:
    """Whether it is a zip of files. A cut one may be a workbook, so that reader reports it."""
    if not (data.startswith(ZIP) and zipfile.is_zipfile(io.BytesIO(data))):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_parts(archive.namelist())
        return WORKBOOK_PART not in archive.namelist()


def _checked(inner: Unpacked) -> Unpacked:
    if inner.content.startswith(GZIP) or _is_archive(inner.content):
        raise UnreadableFile("it is packed twice; unpack it, and send the file that is inside")
    return inner


def _gunzip(data: bytes) -> bytes:
    """Measure the content before keeping any, since the size that a gzip states can be wrong."""
    with gzip.GzipFile(fileobj=(packed := io.BytesIO(data))) as stream:
        size = 0
        while piece := stream.read(2**18):
            size += len(piece)
            limits.check_unpacked_size(size, packed.tell())
        stream.seek(0)
        return stream.read(size)


def _unzip(data: bytes) -> Unpacked:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        files = [each for each in archive.infolist() if not _is_folder_or_hidden(each)]
        if len(files) != 1:
            raise UnreadableFile(f"it is a zip of {len(files):,} files; send each by itself")
        (file,) = files
        limits.check_unpacked_size(file.file_size, len(data))
        # Only these two methods stop at the stated size.
        if file.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableFile("it is a zip of an unusual kind; send it again, unpacked")
        with archive.open(file.filename) as stream:
            return Unpacked(stream.read(file.file_size), "zip", file.filename)


def _is_folder_or_hidden(entry: zipfile.ZipInfo) -> bool:
    """macOS adds a hidden `._` twin of each file that it packs."""
    return entry.filename.endswith("/") or PurePosixPath(entry.filename).name.startswith(
        ("._", ".DS_Store")
    )
