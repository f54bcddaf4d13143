"""Recordings whose right answer is always 1, for calibrating and tuning."""

import json
from pathlib import Path

BARE = ["--think", "off", "--verify", "off", "--selector", "none"]


def record(path, answers):
    """Question n has a sample for each of answers[n]. Gives the spec that replays them."""
    rows = [
        {
            "question": f"Question {number}?",
            "gold": "1",
            "samples": [{"text": f"Answer: {answer}"} for answer in given],
        }
        for number, given in enumerate(answers)
    ]
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return f"recorded:{path}"
