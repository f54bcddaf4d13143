"""Keep a report's figures in evals/results, without its questions and replies.

Usage: python evals/keep.py REPORT_FOLDER NAME "COMMAND THAT MADE IT"
"""

import sys
from pathlib import Path

from thinksolve.evals import Report

if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    folder, name, command = sys.argv[1:]
    report = Report.load(folder).without_questions().model_copy(update={"command": command})
    target = Path(__file__).parent / "results" / f"{name}.json"
    target.parent.mkdir(exist_ok=True)
    target.write_text(report.model_dump_json() + "\n", encoding="utf-8")
