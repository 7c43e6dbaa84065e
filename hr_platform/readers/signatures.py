"""Tells a file's format by its first bytes, and names those that are not read."""

import re
from collections.abc import Collection

from hr_platform.readers.limits import UnreadableFile

# An .xlsx is a zip, and so are several formats that are not read.
ZIP, GZIP, XLS, PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1"

_DECRYPT = "decrypt it, and send the file that is inside"
_UNPACK = "unpack it, and send the file that is inside"
_SAVE = "open it in Excel, and save it as .xlsx or CSV"
_EXPORT = "export the report as CSV or .xlsx"

_BINARY = {
    # The packet that holds the session key, for a public key or a password; or a signed message.
    rb"(?:[\x84\xc1].|\x85..|\xc1[\xc0-\xdf].)[\x03\x06]|[\x8c\xc3].[\x04-\x06]|\xa3[\x01-\x03]": (
        f"encrypted or signed with PGP; {_DECRYPT}"
    ),
    rb"7z\xbc\xaf\x27\x1c": f"a 7z archive; {_UNPACK}",
    rb"Rar!\x1a\x07": f"a RAR archive; {_UNPACK}",
    rb".{257}ustar[\x00 ][0 ]": f"a tar archive; {_UNPACK}",
    rb"BZh[1-9]1AY&SY": f"packed with bzip2; {_UNPACK}",
    rb"\xfd7zXZ\x00": f"packed with xz; {_UNPACK}",
    rb"\x28\xb5\x2f\xfd": f"packed with Zstandard; {_UNPACK}",
    rb"%PDF-": f"a PDF; {_EXPORT}",
    rb"\x89PNG|\xff\xd8\xff": f"a picture; {_EXPORT}",
    PARQUET + rb"\x15": f"Parquet, which only feeds take; {_EXPORT}",
}
_JSON = rb'\[\s*(?:\{|\]\s*$)|\{\s*"'
_TEXT = {
    rb"-----BEGIN PGP ": f"encrypted or signed with PGP; {_DECRYPT}",
    rb"<\?xml.*(?:office:spreadsheet|Excel\.Sheet)": f"an XML Spreadsheet 2003; {_SAVE}",
    rb"(?:<[?!][^>]*>\s*)*<(?:html|head|meta|style|body|div|table)\b|MIME-Version:": (
        f"a web page (HTML), whatever its name says; {_SAVE}"
    ),
    rb"<\?xml": f"XML; {_EXPORT}",
    rb"\{\\rtf": f"an RTF document; {_EXPORT}",
    _JSON: f"JSON, which only feeds take; {_EXPORT}",
}
# By a part that only such a zip has.
_DOCUMENTS = {
    "xl/workbook.bin": f"a binary workbook (.xlsb); {_SAVE}",
    "META-INF/manifest.xml": "an OpenDocument file (.ods); save it as .xlsx or CSV",
    "Index/Document.iwa": "a Numbers file; export it as .xlsx or CSV",
    "word/document.xml": f"a Word document; {_EXPORT}",
}


def check_format(data: bytes) -> None:
    """Refuse a format that holds no grid, with its name and the way out."""
    for start, formats in ((data[:512], _BINARY), (_text_start(data), _TEXT)):
        for signature, what in formats.items():
            if re.match(signature, start, re.DOTALL | (re.IGNORECASE if formats is _TEXT else 0)):
                raise UnreadableFile(f"it is {what}")


def check_parts(names: Collection[str]) -> None:
    """Refuse a zip whose parts show it to be a document that is not read."""
    for part, what in _DOCUMENTS.items():
        if part in names:
            raise UnreadableFile(f"it is {what}")


def starts_like_json(data: bytes) -> bool:
    return bool(re.match(_JSON, _text_start(data)))


def _text_start(data: bytes) -> bytes:
    """The first characters as ASCII, whether they are in UTF-8 or UTF-16."""
    return data[:2048].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
