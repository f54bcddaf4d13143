import json
import re
from pathlib import Path

import pytest
from support.scripted import Scripted, cut_off
from support.server import Say, error

from thinksolve import InputError, lepe
from thinksolve.evals.item import Item
from thinksolve.lepe.folder import Attempt, Experience, Folder
from thinksolve.lepe.fuzziness import fuzziness
from thinksolve.lepe.pool import set_aside, wording_of
from thinksolve.lepe.scores import Forecast, score_method
from thinksolve.lepe.training_rows import confidence_labels
from thinksolve.records import Question


def labelled(rows, name="questions.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def sums(count=4):
    return labelled({"question": f"What is {n} + 0?", "answer": str(n)} for n in range(count))


def knowing_a_little(call):
    """Always right about 0, never about 1, right half the time about 2, and erratic about 3."""
    asked = int(re.search(r"What is (\d+)", call.request)[1])
    answer = {1: 99, 2: 2 if call.index % 2 else 5, 3: 3 + call.index}.get(asked, asked)
    return f"Working {call.index}.\nThe answer is {answer}."


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_the_fuzziest_quarter_is_asked_again_and_eq_4_divides_by_the_real_count():
    lepe.collect(sums(), "out", solver=Scripted(script=knowing_a_little), k=4)
    experience = Folder.at("out").experience()
    assert [len(each.attempts) for each in experience] == [4, 4, 4, 8]
    assert [each.fuzziness for each in experience] == [0.25, 0.25, 0.5, 1]
    assert len({attempt.template for attempt in experience[0].attempts}) == 3
    built = lepe.build("out")
    rows = rows_of(built.path)
    assert [row["confidence"] for row in rows] == [1, 0, 0.5, 0.125]
    assert [row["learn_answer"] for row in rows] == [True, False, True, True]
    assert [row["messages"][-1]["content"].split("\n", 1)[1] for row in rows] == [
        "The answer is 0.\nMy confidence is 100.0%.",
        "The answer is 99.\nMy confidence is 0.0%.",
        "The answer is 2.\nMy confidence is 50.0%.",
        "The answer is 3.\nMy confidence is 12.5%.",
    ]
    assert len({row["messages"][0]["content"] for row in rows}) > 1


def test_a_shuffled_option_is_mapped_back_and_trained_as_it_was_shown():
    def picking_oak(call):
        return "The answer is ({}).".format(re.search(r"\((\w+)\) oak", call.request)[1])

    file = labelled([{"question": "A tree?", "choices": ["rose", "oak", "fern"], "answer": "B"}])
    lepe.collect(file, "out", solver=Scripted(script=picking_oak), k=12)
    (experience,) = Folder.at("out").experience()
    assert {(each.answer, each.right) for each in experience.attempts} == {("B", True)}
    assert len({each.text for each in experience.attempts}) > 4
    *_, asked, reply = rows_of(lepe.build("out").path)[0]["messages"]
    assert re.search(r"\(\w+\)", reply["content"])[0] + " oak" in asked["content"]


def test_a_failed_call_is_left_out_and_a_cut_off_one_is_wrong():
    script = ["The answer is 0.", RuntimeError("down"), cut_off("The answer is 0")] * 2
    summary = lepe.collect(sums(1), "out", solver=Scripted(script=script), k=3)
    (experience,) = Folder.at("out").experience()
    assert (experience.confidence, len(experience.attempts)) == (0.5, 4)
    assert "down" in summary.first_failure


def test_rewrites_and_plans_reach_the_solver_and_the_rows():
    solver = Scripted(script="The answer is 0.")
    rewriter = Scripted(script=["Take 0 + 0. What is it?", "What is 7 + 0?"], model="rewriter")
    thinker = Scripted(script="Add them.", model="thinker")
    lepe.collect(sums(1), "out", solver=solver, rewriter=rewriter, thinker=thinker, plan_share=1)
    assert {call.request.partition("\n\n")[0] for call in solver.calls} == {
        "What is 0 + 0?\nPlan: Add them.",
        "Take 0 + 0. What is it?\nPlan: Add them.",
    }
    assert rows_of(lepe.build("out").path)[0]["messages"][1]["content"].endswith("Plan: Add them.")


def test_every_rewrite_that_is_paid_for_is_shown():
    solver = Scripted(script="The answer is 0.")
    rewriter = Scripted(script=lambda call: f"Well: {call.request}", model="rewriter")
    lepe.collect(sums(12), "out", solver=solver, rewriter=rewriter, k=1)
    shown = [call for call in solver.calls if call.request.startswith("Well: ")]
    assert 0 < len(rewriter.calls) <= len(shown) < len(solver.calls)


def test_the_command_samples_with_top_k_and_top_p_and_resumes(cli, server):
    server.respond = lambda request: (
        error(400, "not now") if "1 + 0" in request.prompt else Say("The answer is 0.")
    )
    command = [
        "lepe",
        "collect",
        sums(3),
        "-o",
        "out",
        "--k",
        2,
        "--solver",
        f"vllm:m@{server.url}",
    ]
    failed = cli(*command)
    assert (failed.status, "not now" in failed.err) == (1, True)
    assert {(r.body["top_k"], r.body["top_p"]) for r in server.requests} == {(40, 0.9)}
    server.requests.clear()
    server.respond = lambda request: Say("The answer is 1.")
    ran = cli(*command)
    assert (ran.status, len(server.requests)) == (0, 2)
    assert ran.out.startswith("3 questions and 6 attempts: 4 right")
    assert "3 rows: 1 never right, 2 always right" in cli("lepe", "build", "out").out


def test_a_budget_stops_the_collection(cli, server):
    ran = cli(
        "lepe", "collect", sums(), "-o", "out", "--solver", f"vllm:m@{server.url}",
        "--price", "m=1000,1000", "--budget", 0.01,
    )  # fmt: skip
    assert (ran.status, server.requests) == (3, [])


def test_sources_are_pooled_without_repeats_and_held_out_questions_are_never_asked():
    other = labelled([{"question": "what is  0+0?", "answer": "0"}], "other.jsonl")
    solver = Scripted(script=knowing_a_little)
    lepe.collect([sums(9), other], "out", solver=solver, k=1, hold_out=3, validation=2)
    held = [
        row["question"] for part in ("test", "validation") for row in rows_of(f"out/{part}.jsonl")
    ]
    assert (len(set(held)), len(Folder.at("out").experience())) == (5, 4)
    assert not [call for call in solver.calls for question in held if question in call.request]
    lepe.collect("questions.jsonl=2", "out", solver=solver, k=1)
    assert (len(Folder.at("out").experience()), Path("out/test.jsonl").exists()) == (2, False)


def test_problems_that_differ_only_in_names_and_numbers_stay_together():
    texts = [
        f"{name} had {n} {thing} in a box and {who} lost 2 of them. How many are left?"
        for thing in ("pens", "hats", "cups")
        for n, name, who in ((5, "Ann", "she"), (9, "Bob", "he"))
    ]
    rest, held = set_aside([Item(text, Question(text=text), "1") for text in texts], 1, seed=0)
    assert (len(rest), len(held), len({item.id.split()[3] for item in held})) == (4, 2, 1)


def test_a_story_is_the_same_with_its_numbers_spelt_out():
    story = "There are {} pupils, and {} of them go home. How many pupils are still at school?"
    numbers = [("65", "17"), ("fifty-eight", "nine"), ("two hundred and one", "1,000")]
    assert len({wording_of(Question(text=story.format(*pair))) for pair in numbers}) == 1


def attempts(question, answers):
    shared = {"shown": question, "template": "", "text": "", "outcome": "ok"}
    return [Attempt(answer=answer, right=answer == "1", **shared) for answer in answers]


def test_fuzziness_by_count_and_by_variance():
    options, open_ended = Question.checked("Which?", ["x", "y", "z"]), Question(text="What?")
    assert (
        fuzziness(open_ended, attempts(open_ended, ["0.5", "1/2", "3", None]), "variance") == 0.75
    )
    assert fuzziness(options, attempts(options, "AACC"), "distinct") == 0.5
    assert fuzziness(options, attempts(options, "AACC"), "variance") == 1


def test_the_baselines_labels():
    def lived(subset, number, answers):
        question = Question(text="x" * number)
        return Experience(
            id=f"{subset}{number}", subset=subset, question=question, gold="1",
            attempts=attempts(question, answers),
        )  # fmt: skip

    experience = [lived("a", n, "11" if n < 15 else "00") for n in range(40)]
    experience += [lived("b", 1, "10"), lived("b", 2, "00")]
    suc = confidence_labels(experience, "suc", 0)
    assert [suc[name] for name in ("a0", "a19", "a20", "b1", "b2")] == [0.75, 0.75, 0, 0.25, 0.25]
    random = confidence_labels(experience, "lepe-random", 0).values()
    assert (len(set(random)) > 35, min(random) >= 0, max(random) <= 1) == (True, True, True)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"k": 0}, "'k'"),
        ({"hold_out": 4}, "leaves none to train on"),
        ({"solver": ["vllm:a@http://127.0.0.1:1/v1"] * 2}, "one solver"),
        ({"output": "mine"}, "would write over"),
    ],
)
def test_bad_settings_are_refused_before_any_call(changes, complaint):
    Path("mine").mkdir()
    labelled([{"my": "data"}], "mine/train.jsonl")
    solver = Scripted(script="1")
    with pytest.raises(InputError, match=complaint):
        lepe.collect(sums(), **{"output": "out", "solver": solver} | changes)
    assert solver.calls == []


@pytest.mark.parametrize(
    ("stage", "fix"), [("build", "collect"), ("train", "build"), ("eval", "collect")]
)
def test_a_stage_out_of_order_names_the_one_before(cli, stage, fix):
    ran = cli("lepe", stage, "nowhere")
    assert (ran.status, f"Run: thinksolve lepe {fix}" in ran.err) == (2, True)


def test_a_folder_of_a_later_format_asks_for_an_upgrade_whatever_its_fields():
    Path("collection.json").write_text('{"format": 2, "solvers": []}')
    with pytest.raises(InputError, match="Upgrade"):
        lepe.build(".")


@pytest.mark.parametrize(
    ("command", "file"),
    [
        (["collect", "questions.jsonl", "-o", "out"], "collection.json"),
        (["train", "out", "--base", "org/model"], "model/thinksolve.json"),
        (["train", "out", "--base", "org/model"], "model/training.json"),
        (["eval", "out", "--method", "constant"], "eval/lepe.json"),
    ],
)
def test_no_stage_writes_over_a_later_format(cli, server, command, file):
    lepe.collect(sums(), "out", solver=Scripted(script=knowing_a_little), k=1, hold_out=1)
    lepe.build("out")
    later = Path("out", file)
    later.parent.mkdir(exist_ok=True)
    later.write_text('{"format": 2}')
    ran = cli("lepe", *command, *([] if "train" in command else ["--solver", server.spec()]))
    assert (ran.status, server.requests, later.read_text()) == (2, [], '{"format": 2}')
    assert f"A newer thinksolve wrote {later}" in ran.err


def test_files_are_read_with_the_arguments_of_run_file():
    for name, numbers in {"seen.csv": range(3), "new.csv": range(4, 8)}.items():
        Path(name).write_text("".join(f"{n}|What is {n} + 0?\n" for n in numbers))
    given = {"columns": {"question": "2", "gold": "1"}, "separator": "|", "header": False}
    given["solver"] = Scripted(script=knowing_a_little)
    lepe.collect("seen.csv", "out", k=1, **given)
    report = lepe.evaluate("out", test="new.csv", methods=["constant"], **given)
    assert (report.base_rate, report.methods["constant"].accuracy) == (pytest.approx(1 / 3), 1)
    assert lepe.LepeReport.load("out/eval") == report


def test_r_has_ten_bins_and_r_5_has_five_as_in_a_report():
    marks = {0.05: False, 0.15: True, 0.85: True, 0.95: True}
    cases = [Forecast(id=str(p), confidence=p, correct=right) for p, right in marks.items()]
    scores = score_method("model", cases, seed=0)
    assert (scores.r, scores.r_5) == pytest.approx((0.6445, 1), abs=1e-3)
    assert (scores.ece, scores.ece_5) == pytest.approx((0.275, 0.25))


@pytest.mark.parametrize(
    "reply",
    [
        "It is 0.\nThe answer is 0.\nMy confidence is 90%.",
        "It is 0.\n**My confidence is 90%.**\nThe answer is 0.",
        "It is 0.\nI am 90% sure. The answer is 0.",
        "It is 0.\nThe answer is 0. My confidence is 90%.",
    ],
)
def test_a_replys_own_confidence_leaves_no_trace_in_its_row(reply):
    lepe.collect(sums(1), "out", solver=Scripted(script=reply), k=1)
    (row,) = rows_of(lepe.build("out").path)
    assert row["messages"][-1]["content"] == "It is 0.\nThe answer is 0.\nMy confidence is 100.0%."


def test_a_setup_warning_is_one_line(cli, server):
    options = ["--k", 2, "--temperature", 0, "--solver", server.spec()]
    server.respond = lambda request: "The answer is 0."
    ran = cli("lepe", "collect", sums(1), "-o", "out", *options)
    assert ran.err.startswith("Warning: Solvers at temperature 0")


def test_several_shuffled_options_are_mapped_back():
    def picking_trees(call):
        labels = re.findall(r"\((\w+)\) (?:oak|elm)", call.request)
        return "The answer is ({}) and ({}).".format(*labels)

    file = labelled([{"question": "Trees?", "choices": ["elm", "rose", "oak"], "answer": "A, C"}])
    lepe.collect(file, "out", solver=Scripted(script=picking_trees), k=8)
    (experience,) = Folder.at("out").experience()
    assert {(each.answer, each.right) for each in experience.attempts} == {("A, C", True)}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "--base"),
        (["--base", "./nowhere"], "neither a folder"),
        (["--base", "org/model", "--epochs", 0], "'epochs' should be greater"),
        (["--base", "org/model", "--out-of-domain", "nowhere.csv"], "nowhere.csv"),
        (["--base", "org/model", "--hold-out", 0], "nothing to evaluate"),
    ],
)
def test_run_refuses_at_once_what_would_stop_a_later_stage(cli, server, options, complaint):
    command = ["lepe", "run", sums(3), "-o", "out", "--solver", server.spec(), "--hold-out", 1]
    ran = cli(*command, *options)
    assert (ran.status, server.requests) == (2, [])
    assert complaint in ran.err
