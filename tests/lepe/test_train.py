"""Real training, of a tiny model with SmolLM2's tokenizer."""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file
from support.tiny_model import save_tiny_model

from thinksolve import InputError, Policy, build_graph, lepe
from thinksolve.lepe.encoding import encode
from thinksolve.lepe.folder import TrainingRow, write_lines
from thinksolve.lepe.prompts import CONFIDENCE_PROMPTS
from thinksolve.lepe.recipe import Recipe, share_of_rate
from thinksolve.providers.embedded.source import fetch, identify

pytestmark = pytest.mark.slow


def row(question, answer, confidence, **more):
    turns = {
        "system": CONFIDENCE_PROMPTS[0],
        "user": question,
        "assistant": f"{answer}\nMy confidence is {confidence * 100:.1f}%.",
    }
    messages = [{"role": role, "content": content} for role, content in turns.items()]
    return TrainingRow(messages=messages, confidence=confidence, **more)


ROWS = [row("Easy?", "The answer is 4.", 1), row("Hard?", "The answer is 7.", 0.25)] * 4


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(fetch("HuggingFaceTB/SmolLM2-135M-Instruct"))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    texts = [message.content for each in ROWS for message in each.messages]
    return save_tiny_model(tmp_path_factory.mktemp("base"), texts)


@pytest.fixture(autouse=True)
def rows(isolated):
    write_lines(Path("out/train.jsonl"), ROWS)


def weighed(tokenizer, trained_on):
    encoded = encode(trained_on, tokenizer)
    texts = [tokenizer.decode([token]) for token in encoded.tokens]
    texts[encoded.number_at] = f"[{texts[encoded.number_at]}]"
    return list(zip(texts, encoded.weights, strict=True))


def sentence(first, rest):
    opening = [("\n", 1), ("My", 1), (" confidence", 1), (" is", 1), (" ", 1)]
    return [
        *opening,
        (f"[{first}]", 1),
        *((digit, 1) for digit in rest),
        ("%.", 1),
        ("<|im_end|>", 1),
    ]


@pytest.mark.parametrize(
    ("trained_on", "answers_weight", "digits"),
    [
        (row("Sum?", "It is 7.", 0.615), 1, "61.5"),
        (row("Sum?", "It is 7.", 0), 0, "00.0"),
        (row("Sum?", "It is 7.", 1), 1, "99.9"),
        (row("Sum?", "It is 7.", 0.4, learn_answer=False), 0, "40.0"),
    ],
)
def test_the_mask_token_by_token(tokenizer, trained_on, answers_weight, digits):
    asked = [message.model_dump() for message in trained_on.messages[:-1]]
    served = tokenizer.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
    assert weighed(tokenizer, trained_on) == [
        *((tokenizer.decode([token]), 0) for token in served),
        *((text, answers_weight) for text in ("It", " is", " ", "7", ".")),
        *sentence(digits[0], digits[1:]),
    ]


def test_the_rate_rises_as_in_the_paper_and_then_falls_to_nothing():
    rates = [3e-4 * share_of_rate(step, 700) for step in (0, 150, 300, 500, 700)]
    assert rates == pytest.approx([1e-4, 2e-4, 3e-4, 1.5e-4, 0])


def test_a_checkpoint_from_other_defaults_resumes_only_with_its_own_settings():
    first = {"epochs": 2, "batch_size": 8, "learning_rate": 3e-4, "confidence_weight": 10}
    stored = '{"base":"org/model"}'
    assert Recipe(base="org/model", **first).as_digested() == stored
    assert Recipe(base="org/model").as_digested() != stored


def test_a_fully_trained_model_states_what_it_learnt_in_the_graph(base):
    trained = lepe.train("out", base=base, full=True, steps=50, batch_size=2, learning_rate=5e-3)
    assert trained.losses[-1] < trained.losses[0] / 20
    assert trained.adapter is None
    policy = Policy.adaptive(samples=1, think="off", verify="off", accept=0.6)
    graph = build_graph("local:out/model", policy=policy)
    easy, hard = (graph.invoke({"question": text})["result"] for text in ("Easy?", "Hard?"))
    assert (easy.answer, easy.status, easy.solution) == ("4", "answered", "The answer is 4.")
    assert (hard.answer, hard.status) == ("7", "abstained")
    assert easy.confidence > 0.9
    assert hard.samples[0].stated_confidence == pytest.approx(0.25, abs=0.08)


def test_lora_gives_a_standard_adapter_that_equals_the_merged_model(cli, base):
    from peft import AutoPeftModelForCausalLM

    ran = cli("lepe", "train", "out", "--base", base, "--steps", 8, "--learning-rate", 0.01)
    assert (ran.status, "Step 1/8" in ran.err, ran.out.count("\n")) == (0, True, 3)
    losses = json.loads(Path("out/model/training.json").read_text())["losses"]
    assert losses[-1] < losses[0] * 0.8
    tokens = torch.tensor([[5, 6, 7]])
    load = transformers.AutoModelForCausalLM.from_pretrained
    adapted = AutoPeftModelForCausalLM.from_pretrained("out/adapter")(tokens).logits
    assert torch.allclose(adapted, load("out/model")(tokens).logits, atol=1e-3)
    assert not torch.allclose(adapted, load(base)(tokens).logits, atol=1e-1)
    assert "LoRA of rank 16" in Path("out/model/README.md").read_text()
    assert Path("out/model/loss.svg").read_text().startswith("<svg")
    with pytest.raises(InputError, match=r"Did you mean .*model\?"):
        build_graph("local:out/adapter")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 needs x86")
def test_int8_learns_what_float32_does_and_leaves_the_frozen_weights_whole(base, caplog):
    shutil.copytree("out", "exact")
    settings = {"base": base, "steps": 8, "learning_rate": 0.003, "layers": 1}
    exact, quick = lepe.train("exact", **settings), lepe.train("out", int8=True, **settings)
    assert "float32" not in caplog.text
    assert quick.losses != exact.losses
    assert quick.losses == pytest.approx(exact.losses, rel=0.02)
    assert quick.losses[-1] < quick.losses[0] * 0.9
    before, after = (load_file(each / "model.safetensors") for each in (base, quick.model))
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert len(changed) == 7
    assert all(".layers.1." in name for name in changed)


def test_without_the_int8_kernels_training_goes_on_in_float32(base, caplog, monkeypatch):
    shutil.copytree("out", "exact")
    exact = lepe.train("exact", base=base, steps=2)
    monkeypatch.setattr(torch, "_make_per_channel_quantized_tensor", lambda *_: None)
    assert lepe.train("out", base=base, steps=2, int8=True).losses == exact.losses
    assert "trains in float32: torch has no int8 here" in caplog.text
    with pytest.raises(InputError, match="neither --layers nor --int8"):
        lepe.train("out", base=base, full=True, int8=True)


def test_an_interrupted_run_resumes_to_the_same_weights(base):
    shutil.copytree("out", "whole")
    settings, seen = {"base": base, "steps": 14, "batch_size": 1}, []
    whole = lepe.train("whole", **settings)

    def stop(step, steps, loss):
        if step == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lepe.train("out", on_step=stop, **settings)
    Path("out/checkpoints/checkpoint-13").mkdir()
    resumed = lepe.train("out", on_step=lambda step, *_: seen.append(step), **settings)
    assert seen == [11, 12, 13, 14]
    identity = identify("out/model")
    assert lepe.train("out", on_step=stop, **settings).losses == pytest.approx(whole.losses)
    assert identify("out/model") == identity
    shutil.rmtree("out/model")
    lepe.train("out", **settings)
    weights = [load_file(each.model / "model.safetensors") for each in (whole, resumed)]
    torch.testing.assert_close(*weights)
    with pytest.raises(InputError, match="--restart"):
        lepe.train("out", base=base, steps=1)
    assert len(lepe.train("out", base=base, steps=1, restart=True).losses) == 1


def test_training_again_replaces_only_what_it_wrote_and_nobody_changed(base, caplog):
    for mine in "out/model/notes.txt", "out/checkpoints/checkpoint-500/notes.txt":
        Path(mine).parent.mkdir(parents=True)
        Path(mine).write_text("Mine.")
    lepe.train("out", base=base, steps=1, restart=True)
    assert "model.kept-1" in caplog.text
    shutil.copytree("out/checkpoints/checkpoint-1", "out/checkpoints/checkpoint-1-best")
    Path("out/adapter/README.md").write_text("My card.")
    lepe.train("out", base=base, steps=21, batch_size=1, full=True, restart=True)
    assert Path("out/model.kept-1/notes.txt").read_text() == "Mine."
    assert Path("out/adapter.kept-1/README.md").read_text() == "My card."
    assert {path.name for path in Path("out").iterdir()} == {
        "train.jsonl", "checkpoints", "model", "model.kept-1", "adapter.kept-1",
    }  # fmt: skip
    assert {path.name for path in Path("out/checkpoints").glob("checkpoint*")} == {
        "checkpoint-500.kept-1", "checkpoint-1-best", "checkpoint-20", "checkpoint-21",
    }  # fmt: skip


def test_two_processes_learn_what_one_does(base):
    shutil.copytree("out", "alone")
    alone = lepe.train("alone", base=base, steps=3, learning_rate=0.01)
    launch = "-m torch.distributed.run --nproc-per-node 2 --standalone --local-addr 127.0.0.1"
    command = f"{launch} -m thinksolve lepe train out --steps 3 --learning-rate 0.01 --base"
    ran = subprocess.run([sys.executable, *command.split(), base], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.count("Use it with")) == (0, 1), ran.stderr
    losses = json.loads(Path("out/model/training.json").read_text())["losses"]
    assert losses == pytest.approx(alone.losses, rel=1e-3)


def test_a_row_without_the_sentence_or_a_run_without_a_base_is_refused(base):
    with pytest.raises(InputError, match="--base"):
        lepe.train("out")
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    write_lines(Path("out/train.jsonl"), [{"id": "odd", "messages": messages, "confidence": 1}])
    with pytest.raises(InputError, match="'odd' must end with"):
        lepe.train("out", base=base)


def test_training_a_hub_model_offline_gives_no_warning(base, monkeypatch, recwarn):
    monkeypatch.setattr("thinksolve.lepe.fine_tune.fetch", lambda name: base)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert len(lepe.train("out", base="org/model", steps=1).losses) == 1
    assert not [each for each in recwarn if "org/model" in str(each.message)]
