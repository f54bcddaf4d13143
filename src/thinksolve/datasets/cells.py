"""The values that a user's cells hold, and their text."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, TypeAlias

RESULT_COLUMNS = ("prediction", "confidence", "status", "decided_by", "cost")

# Spreadsheets skip leading blanks, and East Asian ones accept the full-width signs.
_FORMULA_START = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff\u200b]*+[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r" *[+-](?:[.,]?[0-9][0-9.,]*+(?:[eE][+-]?[0-9]+)?%?)? *")


class Absent(Enum):
    """A key that a JSON row lacks, which is not the same as a null."""

    KEY = "absent"


@dataclass(frozen=True, slots=True)
class Formatted:
    """A workbook's number or date, with its format and the text that stands for it."""

    text: str
    value: float | date | time | timedelta
    number_format: str


class Unusable(str):
    """A workbook's error value or uncalculated formula: kept in the output, never asked."""

    __slots__ = ()


Cell: TypeAlias = str | int | float | list[Any] | dict[str, Any] | Formatted | Absent | None


def text_of(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or cell is Absent.KEY:
        return ""
    if isinstance(cell, Formatted):
        return cell.text
    if isinstance(cell, float):
        return plain_number(cell)
    return json.dumps(cell, ensure_ascii=False)


def is_blank(cell: Cell) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell is Absent.KEY


def plain_number(number: float) -> str:
    """The shortest digits that give this number back, without an exponent."""
    return format(Decimal(repr(number)), "f")


def could_run(text: str) -> bool:
    """Whether a spreadsheet might take this text for a formula."""
    return bool(_FORMULA_START.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def defused(text: str) -> str:
    return f"'{text}" if could_run(text) else text


def restored(text: str) -> str:
    """Undo `defused`."""
    return text[1:] if text.startswith("'") and could_run(text[1:]) else text


def brief(text: str, limit: int = 40) -> str:
    """A user's text, quoted, short and on one line, for a message."""
    shown = "".join(char if char.isprintable() else " " for char in text[:limit]).strip()
    return f"'{shown}...'" if len(text) > limit else f"'{shown}'"


def listed(names: list[str], limit: int = 20) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(brief(name) for name in names[:limit]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
