"""The bytes and text of a file or of standard input."""

import os
import sys
from pathlib import Path

from actsim.errors import InputError, Problem
from actsim.text import decode_text

Source = str | os.PathLike[str]
MOST_BYTES = 256 * 2**20
_OTHER_FORMATS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"PAR1\x15": "a Parquet file",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy file",
    b"ULog\x01": "a ULog file",
}


def refusal(file: str, message: str, line: int | None = None) -> InputError:
    return InputError(Problem(message, file=file, line=line))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def read_source(source: Source) -> tuple[str, bytes]:
    """The name to use in messages, and the content."""
    file = "stdin" if source == "-" else os.fspath(source)
    try:
        if source != "-":
            with Path(source).open("rb") as stream:
                data = stream.read(MOST_BYTES + 1)
        elif sys.stdin is None or sys.stdin.isatty():
            raise OSError("nothing is piped in")
        else:
            data = sys.stdin.buffer.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise refusal(file, f"cannot be read: {getattr(error, 'strerror', None) or error}. Check the path.") from None
    if len(data) > MOST_BYTES:
        raise refusal(file, f"is larger than {MOST_BYTES // 2**20} MiB. Save only the rows and columns that you need.")
    return file, data


def text_of(file: str, data: bytes) -> str:
    """The text, with every kind of line end as a line feed."""
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise refusal(file, f"is {kind}. Save or unpack it as CSV.")
    # A logger that loses power leaves NULs at the end. In UTF-16 they are part of the text.
    trimmed = data.rstrip(b"\0")
    try:
        text = decode_text(data if b"\0" in trimmed else trimmed)
    except InputError as error:
        raise refusal(file, str(error)) from None
    # Files that were joined keep their byte order marks.
    text = text.replace("\ufeff", "")
    if not text or text.isspace():
        raise refusal(file, "is empty. Give a file with a header and rows.")
    return text
