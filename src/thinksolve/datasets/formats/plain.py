"""Plain text, with one question a line."""

from __future__ import annotations

import re
from itertools import pairwise

from thinksolve.datasets.cells import text_of
from thinksolve.datasets.formats.grid import Grid, Line, collect, under_header
from thinksolve.datasets.formats.source import lines_of
from thinksolve.datasets.messages import brief
from thinksolve.datasets.names import names_question
from thinksolve.errors import InputError

_TAB_BETWEEN_CELLS = re.compile(r"(?!\s*(?:[0-9]+[.)]|[•*-])\t)\s*+[^\t]++\t\s*+\S")


def read_plain(text: str, has_header: bool, question: str | None, notes: list[str]) -> Grid:
    rows = enumerate(lines_of(text), 1)
    lines = collect(Line(number, (row.rstrip("\r\n"),)) for number, row in rows)
    if not lines:
        raise InputError("The file is empty. Add a question on each line.")
    texts = [text_of(line.cells[0]) for line in lines]
    if len(texts) > 1 and all(_TAB_BETWEEN_CELLS.match(row) for row in texts):
        raise InputError(
            "Every line has a tab, as in a table, but no column is named like a question. "
            "Pass --separator tab, with --question-column or --no-header."
        )
    for line, (this, following) in zip(lines, pairwise(texts), strict=False):
        if re.match(r"\s*\(?[Aa][.)]", this) and re.match(r"\s*\(?[Bb][.)]", following):
            raise InputError(
                f"Line {line.number}, {brief(this)}, looks like an option, but each line is one "
                "question. Put the options on their question's line, or use a table."
            )
    steps = [after.number - before.number for before, after in pairwise(lines)]
    if 1 in steps and 4 * sum(step > 1 for step in steps) >= len(steps):
        notes.append("The lines come in paragraphs, but each line is read as its own question.")
    if has_header and names_question(texts[0], question):
        notes.append(f"Line {lines[0].number}, {brief(texts[0])}, is taken as a header.")
        return under_header(lines, 0, notes)
    return Grid(["question"], lines)
