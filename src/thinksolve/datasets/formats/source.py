"""A file's bytes, unpacked, and their text."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from thinksolve.datasets.limits import MAX_BYTES
from thinksolve.datasets.messages import brief
from thinksolve.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"PAR1\x15": "a Parquet file",
    b"{\\rtf": "rich text",
    b"<?xml": "XML",
    b"SQLite format 3": "a database",
}
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_OPENING_FENCE = re.compile(r"\s*+```\w*+[ \t]*+(?=[\r\n])")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError("There is no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"It cannot be read ({error.strerror}). Give a readable file.") from None
    if data.startswith(b"\x1f\x8b") and len(data) <= MAX_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError("The gzip file is damaged or cut short. Pack it again.") from None
    check_size(len(data))
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"This is {kind}. Save it as xlsx, CSV, JSON Lines or plain text.")
    return data


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file unpacks to over {MAX_BYTES // 10**6} MB, the limit. Split it.")


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    # Valid UTF-8 is never put to a guess: detectors mistake short files of it for other things.
    if encoding is None and not _is_utf8(data):
        text = _guess(data, notes)
    else:
        text = _decode_as(data, encoding or "utf-8")
    start = text[:4096]
    if len(_CONTROL.findall(start)) > max(2, len(start) // 20):
        raise InputError("This is not a text file. Save it as UTF-8, or name its --encoding.")
    # Joined files keep a byte-order mark at each seam, and DOS programs end with Ctrl-Z.
    return _unfenced(text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a\x00"))


def lines_of(text: str) -> Iterator[str]:
    """Lines with their ends. `splitlines` would also cut at form feeds and Unicode separators."""
    return (match[0] for match in _LINE.finditer(text))


def _unfenced(text: str) -> str:
    """Text pasted from a chat comes inside a Markdown code fence."""
    fence = _OPENING_FENCE.match(text)
    if fence and text.rstrip().endswith("```"):
        return text[fence.end() :].rstrip().removesuffix("```")
    return text


def _is_utf8(data: bytes) -> bool:
    """Also true of UTF-8 with a few bad bytes, which any other reading would garble throughout."""
    if data.startswith(codecs.BOM_UTF8):
        return True
    if data.count(0, 0, 200) > 2:
        return False
    text = data.decode("utf-8", "ignore")
    bad_bytes = len(data) - len(text.encode())
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * bad_bytes


def _decode_as(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} is not valid {encoding}. Mend it, or name the right --encoding."
        ) from None
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {brief(encoding)} is unknown. Use a name such as utf-8, cp1252 or gb18030."
        ) from None


def _guess(data: bytes, notes: list[str]) -> str:
    from charset_normalizer import from_bytes

    # Formulas look like noise to the detector, so it ranks the encodings and rejects none.
    best = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    ).best()
    if best is None:
        raise InputError("The text is in no usual encoding. Save it as UTF-8, or pass --encoding.")
    text = str(best)
    if not best.bom:
        telling = re.search(r"[^\x00-\x7f]", text)
        start = max(0, telling.start() - 10) if telling else 0
        notes.append(
            f"The file is not UTF-8 and was read as {best.encoding}. "
            f"If {brief(text[start : start + 30])} looks wrong, pass --encoding."
        )
    return text
