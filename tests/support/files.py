"""Files of questions for the loopback server's `doubling`."""

import csv
import json
import re
from pathlib import Path

ONE_CALL = ["--samples", "1", "--think", "off", "--verify", "off"]


def write_questions(count, path="in.csv"):
    rows = "".join(f"q{number},What is twice {number}?\n" for number in range(count))
    Path(path).write_text(f"ID,Question\n{rows}")
    return path


def number_in(request):
    return int(re.search(r"twice (\d+)", request.prompt)[1])


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file) if str(path).endswith(".csv") else map(json.loads, file))


def right_answers(count):
    return [(f"q{number}", str(2 * number)) for number in range(count)]


def answers_in(path):
    return [(row["id"], row["answer"]) for row in read_rows(path)]
