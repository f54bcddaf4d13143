"""What training leaves: an adapter, a merged model, a model card and a loss curve."""

import shutil
from pathlib import Path
from statistics import fmean
from typing import Any

from thinksolve.errors import StorageError
from thinksolve.lepe.encoding import as_learnt
from thinksolve.lepe.folder import WORDINGS_FILE, Collection, Method, TrainingRow
from thinksolve.lepe.prompts import CONFIDENCE_PROMPTS, SENTENCE_TOKENS, asking_for_confidence
from thinksolve.lepe.recipe import Recipe
from thinksolve.pages import render
from thinksolve.providers.profile import FORMAT, PROFILE_FILE, Profile
from thinksolve.records import Record
from thinksolve.storage.ownership import clear, followed, put_in_place

TRAINING_FILE = "training.json"


class Trained(Record):
    """What `train` wrote, with its `losses`."""

    format: int = FORMAT
    fingerprint: str
    """Of the base model, the recipe and the rows."""
    method: Method
    recipe: Recipe
    rows: int
    losses: list[float]
    """Of each step."""
    model: Path
    adapter: Path | None


def publish(
    model: Any,
    tokenizer: Any,
    trained: Trained,
    rows: list[TrainingRow],
    collection: Collection | None,
) -> None:
    sampling: dict[str, Any] = dict(collection.sampling if collection else {})
    if "max_tokens" in sampling:
        sampling["max_tokens"] += SENTENCE_TOKENS
    prompt = asking_for_confidence(CONFIDENCE_PROMPTS[0])
    profile = Profile(prompt=prompt, labels=labels_by_first_digits(rows), **sampling)
    known = {"trained": trained, "collection": collection, "prompt": CONFIDENCE_PROMPTS[0]}
    files = {
        "README.md": render("lepe/templates/card.md", **known),
        "loss.svg": render("lepe/templates/loss.svg", **known),
        TRAINING_FILE: trained.model_dump_json(exclude={"model", "adapter"}),
        WORDINGS_FILE: "".join(f"{row.wording}\n" for row in rows if row.wording),
        PROFILE_FILE: profile.model_dump_json(indent=2, exclude_none=True),
    }
    if trained.adapter:
        _replace(trained.adapter, [model, tokenizer], files)
        model = model.merge_and_unload()
    elif ((stale := trained.model.with_name("adapter")) / PROFILE_FILE).is_file():
        clear(stale)
    _replace(trained.model, [model, tokenizer], files)


def labels_by_first_digits(rows: list[TrainingRow]) -> dict[str, float]:
    """A tokenizer takes a number's digits one or two at a time."""
    labels: dict[str, list[float]] = {}
    for row in rows:
        number = as_learnt(row.confidence * 100)
        for digits in (number[:1], number[:2]):
            labels.setdefault(digits, []).append(row.confidence)
    return {digits: round(fmean(values), 4) for digits, values in sorted(labels.items())}


def _replace(folder: Path, parts: list[Any], files: dict[str, str]) -> None:
    """The old folder stands until the new one is whole."""
    target = followed(folder)
    unfinished = target.with_name(f".thinksolve-{target.name}")
    try:
        shutil.rmtree(unfinished, ignore_errors=True)
        for part in parts:
            part.save_pretrained(unfinished)
        for name, text in files.items():
            (unfinished / name).write_text(text, encoding="utf-8")
        put_in_place(unfinished, target)
    except OSError as error:
        raise StorageError(
            f"Cannot write {folder}: {error.strerror}. Mend that and run the same command; "
            "the training is kept."
        ) from error
