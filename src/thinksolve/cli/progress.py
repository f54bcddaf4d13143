"""A run's progress: a live bar on a terminal, and an occasional line in a log."""

import time
from collections import deque
from collections.abc import Callable
from datetime import timedelta

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from thinksolve.cli.terminal import dollars, err, note
from thinksolve.runs.summary import RunSummary

SECONDS_BETWEEN_LINES = 15.0
_RATE_WINDOW = 200


class RunProgress:
    def __init__(self, before_starting: Callable[[], None] = lambda: None) -> None:
        self.latest: RunSummary | None = None
        self._before_starting = before_starting
        self._live = Live(console=err, transient=True)
        self._worked_at: deque[float] = deque(maxlen=_RATE_WINDOW)
        self._line_at = 0.0

    def show(self, summary: RunSummary) -> None:
        if self.latest is None:
            self._before_starting()
            self._worked_at.append(time.monotonic())
            if err.is_terminal:
                self._live.start()
        elif _new_calls(summary) > _new_calls(self.latest):
            # Rows that the store replays take no time, and would promise an early finish.
            self._worked_at.append(time.monotonic())
        self.latest = summary
        if err.is_terminal:
            bar = ProgressBar(summary.rows, summary.finished, width=min(err.width, 60))
            self._live.update(Group(bar, Text(), Text(self.describe(summary))))
        elif summary.seconds - self._line_at >= SECONDS_BETWEEN_LINES and not summary.output:
            self._line_at = summary.seconds
            note(self.describe(summary))

    def stop(self) -> None:
        self._live.stop()

    def describe(self, summary: RunSummary) -> str:
        parts = [f"{summary.finished:,}/{summary.rows:,} rows"]
        if seconds := self._worked_at[-1] - self._worked_at[0]:
            rate = (len(self._worked_at) - 1) / seconds
            left = timedelta(seconds=round((summary.rows - summary.finished) / rate))
            parts += [f"{rate:.1f}/s" if rate >= 1 else f"{rate * 60:.1f}/min", f"{left} left"]
        if summary.spent is None:
            parts.append("cost unknown")
        else:
            parts.append(f"spent {dollars(summary.spent)}")
        if summary.projected_cost is not None:
            parts.append(f"projected total {dollars(summary.projected_cost)}")
        if failed := summary.statuses.get("failed"):
            parts.append(f"{failed:,} failed")
        return ", ".join(parts)


def _new_calls(summary: RunSummary) -> int:
    return summary.usage.calls - summary.usage.stored_calls
