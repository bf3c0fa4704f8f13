"""Text from the bytes of a file, however an editor or a spreadsheet saved it."""

import codecs
import re

from actsim.errors import InputError

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE_SIZE = 4096
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32 or else Windows-1252 as text, with no byte order mark and with line feeds as line ends.

    Raises InputError, which names no file, if the data is not text.
    """
    if encoding := _wide_encoding(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            raise InputError(f"this is binary data or damaged {encoding.upper()} text. Save it as UTF-8.") from None
    else:
        text = _decode_narrow(data.removeprefix(codecs.BOM_UTF8))
    # DOS tools end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    sample = text[:_SAMPLE_SIZE]
    if "\0" in text or len(_CONTROL_CHARACTER.findall(sample)) > max(2, len(sample) // 50):
        raise InputError("this is a binary file, not text. Give a plain text file, saved as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by the zero in every other byte of its Latin letters.
    sample = data[:_SAMPLE_SIZE]
    even_zeros, odd_zeros = sample[::2].count(0), sample[1::2].count(0)
    if max(even_zeros, odd_zeros) > len(sample) / 5 + min(even_zeros, odd_zeros):
        return "utf-16-le" if odd_zeros > even_zeros else "utf-16-be"
    return None


def _decode_narrow(data: bytes) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        # Line by line, since a UTF-8 file may have had one line added in another encoding.
        return "".join(map(_decode_line, data.splitlines(keepends=True)))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode("utf-8")
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")
