"""Where a chat's input comes from, and the plain reader for a pipe, a file or a dumb terminal."""

import os
import select
import sys
from collections.abc import Sequence
from typing import Protocol

from thinksolve.cli.chat.pasted import OPTION_LINE
from thinksolve.cli.terminal import err
from thinksolve.records import MAX_QUESTION_CHARACTERS

# How long a question waits for its options, which a program writes in the same breath.
_WAIT_SECONDS = 0.1
_LONGEST_LINE = 4 * MAX_QUESTION_CHARACTERS + 4


class Input(Protocol):
    """Reading raises EOFError at the end of the input, and KeyboardInterrupt for Ctrl-C."""

    is_typed: bool

    def read(self) -> str: ...

    def read_pick(self, answers: Sequence[str]) -> str: ...

    def remember(self, entry: str) -> None:
        """Keep an entry for the history of later chats."""


class Lines:
    """An entry is a line, with the option lines that follow it. A final backslash continues it."""

    def __init__(self) -> None:
        self.is_typed = bool(sys.stdin and sys.stdin.isatty())
        self._unread = b""
        try:
            self._source: int | None = sys.stdin.fileno()
        except (AttributeError, OSError, ValueError):
            self._source = None

    def read(self) -> str:
        self._prompt("> ")
        if (entry := self._take()) is None:
            raise EOFError
        while True:
            if entry.endswith("\\") and (more := self._take()) is not None:
                entry = f"{entry[:-1]}\n{more}"
            elif entry[:1] not in ("", "/") and self._continues(entry):
                entry = f"{entry}\n{self._take()}"
            else:
                return entry

    def read_pick(self, answers: Sequence[str]) -> str:
        self._prompt("Pick: ")
        picks = {"", *(answer.casefold() for answer in answers)}
        picks |= {f"#{place + 1}" for place in range(len(answers))}
        # A script cannot know that a vote will split, so its next question is not eaten.
        is_a_pick = self.is_typed or (self._peek() or "").strip().casefold() in picks
        return (self._take() or "") if is_a_pick else ""

    def remember(self, entry: str) -> None:
        """There is no history here."""

    def _continues(self, entry: str) -> bool:
        label = OPTION_LINE.match(self._peek(_WAIT_SECONDS) or "")
        last = OPTION_LINE.match(entry.rpartition("\n")[2]) if "\n" in entry else None
        expected = chr(ord(last[1].upper()) + 1) if last else "A"
        return label is not None and label[1].upper() == expected

    def _prompt(self, text: str) -> None:
        if self.is_typed:
            err.print(text, end="")

    def _take(self) -> str | None:
        line = self._peek()
        self._unread = self._unread.partition(b"\n")[2]
        return line

    def _peek(self, seconds: float | None = None) -> str | None:
        while self._source is not None and b"\n" not in self._unread:
            if seconds is not None and not _is_ready(self._source, seconds):
                return None
            more = os.read(self._source, 65536)
            # Enough of an endless line is kept for it to be refused as too long.
            self._unread = self._unread[:_LONGEST_LINE] + more
            self._source = self._source if more else None
        if not self._unread:
            return None
        line = self._unread.partition(b"\n")[0]
        return line.decode("utf-8-sig", "replace").removesuffix("\r")


def _is_ready(source: int, seconds: float) -> bool:
    try:
        return bool(select.select([source], [], [], seconds)[0])
    except OSError:  # Windows can wait only for sockets.
        return not os.isatty(source)
