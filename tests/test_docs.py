"""Each page of the manual is followed from top to bottom, with its models served on loopback.

A block marked `bash` is for another program or machine, and is not run.
"""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from support.files import read_rows
from support.manual import blocks
from support.server import doubling

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*/*.md"))]
# These need a server, a cluster or weights, so the tests of those subjects follow them.
ELSEWHERE = ("thinksolve serve", "OpenAI(base_url", "--ray", "import ray")
PRICES = {"gpt-5.4": "2.5,15", "gpt-5.4-mini": "0.75,4.5", "gpt-6-luna": "0.1,0.5"}


def known_replies():
    replies = {row["ticket"]: row["label"] for row in read_rows(EXAMPLES / "labelled.csv")}
    replies |= {"charged twice": "billing", "at the depot for": "shipping", "reset my": "account"}
    replies |= {row["question"]: row["answer"] for row in read_rows(EXAMPLES / "questions.csv")}
    for row in read_rows(EXAMPLES / "receipts.csv"):
        record = {"shop": row["shop"], "total": float(row["total"]), "card": row["card"] or None}
        replies[row["shop"].upper()] = json.dumps(record)
    return replies


@pytest.fixture
def clone(server, everything_on_loopback):
    shutil.copytree(EXAMPLES, "examples")
    replies = known_replies()
    server.respond = lambda request: (
        next((reply for text, reply in replies.items() if text in request.prompt), None)
        or doubling(request)
    )
    # The prices of a model at another address are not listed.
    prices = "".join(f'"{name}" = [{price}]\n' for name, price in PRICES.items())
    Path("thinksolve.toml").write_text(f"[price]\n{prices}")


def commands_in(text):
    lines = [shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines()]
    return [words[1:] for words in lines if words[:1] == ["thinksolve"]]


def follow(page, cli, stand_ins):
    """Run a page's commands and programs, and count them."""
    done = 0
    for language, text in blocks(page, "sh", "python"):
        if any(mark in text for mark in ELSEWHERE):
            continue
        for original, stand_in in stand_ins.items():
            text = text.replace(original, stand_in)
        if language == "python":
            exec(text, names := {})
            assert "result" not in names or (
                names["result"].answer and not names["result"].failures
            )
            assert "report" not in names or {run.accuracy for run in names["report"].runs} == {1}
            done += 1
        for words in commands_in(text) if language == "sh" else ():
            ran = cli(*words)
            assert ran.status == 0, (words, ran.err)
            done += 1
    return done


def has_steps(page):
    return page.stem not in ("serve", "lepe") and blocks(page, "sh", "python")


@pytest.mark.parametrize("page", list(filter(has_steps, PAGES)), ids=lambda page: page.stem)
def test_a_page_can_be_followed(page, clone, cli, monkeypatch):
    monkeypatch.setattr("thinksolve.config.DEFAULT_MODEL", "openai:gpt-5.4-mini")
    assert follow(page, cli, {"eval svamp": "eval examples/sums.csv"})
    for report in Path().glob("*/report.json"):
        assert {run["accuracy"] for run in json.loads(report.read_text())["runs"]} == {1}
    if Path("routed.csv").exists():
        predictions = [row["prediction"] for row in read_rows("routed.csv")]
        assert predictions == ["billing", "shipping", "account"]


@pytest.mark.slow
def test_the_lepe_guide_can_be_followed(clone, cli, server):
    from support.tiny_model import save_tiny_model

    rows = "".join(f"Box {chr(97 + n) * 5} holds twice {n} what?,{2 * n}\n" for n in range(12))
    Path("sums.csv").write_text(f"question,answer\n{rows}")
    quick = f"--hold-out 4 --max-tokens 8 --steps 1 --base {save_tiny_model(Path('base'))}"
    stand_ins = {
        "asdiv=800": f"sums.csv {quick}",
        "local:HuggingFaceTB/SmolLM2-1.7B-Instruct": "openai:gpt-5.4-mini",
        "svamp=200": "examples/sums.csv",
    }
    assert follow(ROOT / "docs" / "guides" / "lepe.md", cli, stand_ins) == 2
    assert Path("tuned/eval/lepe.html").exists()
    assert [row["status"] for row in read_rows("answers.csv")] == ["escalated"] * 3


@pytest.mark.parametrize(
    "text", [text for page in PAGES for _, text in blocks(page, "toml")], ids=lambda text: text[:8]
)
def test_settings_examples_work(text, cli, everything_on_loopback):
    Path("thinksolve.toml").write_text(text)
    assert cli("ask", "What is twice 21?", "--json").json()["answer"] == "42"


def test_the_generated_reference_is_current():
    for page, text in runpy.run_path(ROOT / "docs" / "generate.py")["pages"]().items():
        assert page.read_text("utf-8") == text, "Run: python docs/generate.py"


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*bin/pytest$", README.read_text("utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text()
