"""Writing to a terminal. Users' and models' text never acts as markup or as an escape."""

import json
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel
from rich.console import Console
from rich.text import Text

# Control characters, and those that reorder the text around them.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    lines = text.replace("\r\n", "\n")
    return Text(_ACTIVE.sub(lambda found: ascii(found[0])[1:-1], lines), style)


def as_typed(argument: str) -> str:
    """Under an ASCII locale, Python hands over the bytes of UTF-8 text as surrogates."""
    return argument.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def is_unicode() -> bool:
    return out.encoding.startswith("utf")


def note(message: str) -> None:
    complain(message, label="", style="dim")


def warn(message: str) -> None:
    complain(message, label="Warning: ", style="yellow")


def complain(message: str, label: str, style: str = "red") -> None:
    err.print(plain(label + " ".join(message.splitlines()), style), soft_wrap=True)


def print_json(record: BaseModel) -> None:
    text = json.dumps(record.model_dump(mode="json"), indent=2, ensure_ascii=not is_unicode())
    sys.stdout.write(_ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n")
    sys.stdout.flush()


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:,.2f}" if cost >= 1 or cost == 0 else f"${max(cost, 0.0001):.4f}"


class _LogToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else note)(record.getMessage())


_handler = _LogToTerminal()


def show_library_messages() -> None:
    library = logging.getLogger("thinksolve")
    library.addHandler(_handler)
    library.setLevel(logging.INFO)


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Show Python warnings as our own, with no file name or source line."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield
