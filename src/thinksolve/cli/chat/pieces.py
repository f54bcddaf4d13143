"""The parts that the live view, an answer and its evidence are drawn from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from thinksolve.cli.chat.mathtext import readable
from thinksolve.cli.display import JUDGEMENT_STYLES, named
from thinksolve.cli.terminal import is_unicode, plain
from thinksolve.records import Question, Sample

ACCENT = "cyan"

_IN_ASCII = str.maketrans({"✓": "+", "✗": "x", "█": "#", "·": "-", "…": "~", "❯": ">"})
_MARKS = {True: "✓", False: "✗", None: "?"}
_LABEL_WIDTH = 8
_BAR_WIDTH = 20
_MOST_BARS = 5
_WIDEST = 100

Stage = tuple[Text, str, RenderableType]


def signs(text: str) -> str:
    """Our own text, in characters that the terminal has."""
    return text if is_unicode() else text.translate(_IN_ASCII)


def prose(text: str, style: str = "") -> Text:
    """A model's or a user's text, with its LaTeX made readable."""
    return plain(readable(text) if is_unicode() else text, style)


def one_line(text: Text) -> Text:
    line = Text(" ".join(text.plain.split()), text.style, no_wrap=True)
    line.overflow = "ellipsis" if is_unicode() else "crop"
    return line


def mark(passed: bool | None) -> Text:
    return Text(signs(_MARKS[passed]), JUDGEMENT_STYLES[passed])


def dotted(*parts: str | None) -> str:
    return signs(" · ").join(filter(None, parts))


def columns(*rows: Sequence[RenderableType], gap: int = 1) -> Table:
    """Rows whose last cell takes the width that the others leave."""
    grid = Table.grid(padding=(0, gap, 0, 0), expand=True)
    for _ in rows[0][1:] if rows else ():
        grid.add_column(no_wrap=True)
    grid.add_column(ratio=1, overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def stages(rows: Sequence[Stage]) -> Table:
    return columns(
        *((sign, Text(label.ljust(_LABEL_WIDTH), "bold"), body) for sign, label, body in rows)
    )


def bars(
    votes: Mapping[str, int],
    samples: Sequence[Sample],
    question: Question,
    chosen: str | None,
    cap: int,
) -> Table:
    """`cap` samples would fill the bar."""
    ranked = list(votes)
    most = _MOST_BARS + (len(ranked) == _MOST_BARS + 1)  # "1 more" would take the same line.
    shown = [answer for place, answer in enumerate(ranked) if place < most or answer == chosen]
    lines = [
        (votes[answer], prose(named(answer, question)), "green" if answer == chosen else "")
        for answer in shown
    ]
    if rest := [votes[answer] for answer in ranked if answer not in shown]:
        lines.append((sum(rest), Text(f"({len(rest)} more)", "dim"), "dim"))
    lost = Counter(sample.outcome for sample in samples if sample.outcome != "ok")
    lines += [(count, Text(f"({why})", "yellow"), "yellow") for why, count in lost.most_common()]
    per_vote = min(2, _BAR_WIDTH / max(cap, 1))
    return columns(
        *(
            (Text(signs("█") * max(1, round(per_vote * count)), style), Text(f"{count} x"),
             one_line(name))
            for count, name, style in lines
        )
    )  # fmt: skip


@dataclass
class Clipped:
    """At most `height` lines of something, at whatever width it is given."""

    content: RenderableType
    height: int
    keep_end: bool = False
    hint: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(self.content, options.update(height=None), pad=False)
        is_cut = len(lines) > self.height + bool(self.hint)
        if is_cut:
            lines = lines[-self.height :] if self.keep_end else lines[: self.height]
        for line in lines:
            yield from (*line, Segment.line())
        if is_cut and self.hint:
            yield Text(signs(f"… {self.hint}"), "dim")


@dataclass
class Block:
    """Indented, of a width that reads well, and with no spaces after a line's end."""

    content: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        narrowed = options.update(width=min(options.max_width, _WIDEST), height=None)
        for line in console.render_lines(Padding(self.content, (0, 0, 0, 2)), narrowed, pad=False):
            while line and not line[-1].text.strip(" "):
                line.pop()
            if line:
                line[-1] = Segment(line[-1].text.rstrip(" "), line[-1].style)
            yield from (*line, Segment.line())
