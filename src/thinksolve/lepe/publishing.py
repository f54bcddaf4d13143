"""What training leaves: an adapter, a merged model, a model card and a loss curve."""

import shutil
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from thinksolve.errors import StorageError
from thinksolve.lepe.folder import Collection, Method
from thinksolve.lepe.recipe import Recipe
from thinksolve.lepe.wording import CONFIDENCE_PROMPTS, asking_for_confidence
from thinksolve.models.tuned import PROFILE_FILE, Profile
from thinksolve.records import Record


class Trained(Record):
    method: Method
    recipe: Recipe
    rows: int
    losses: list[float]
    """Of each step."""
    model: Path
    adapter: Path | None


def publish(model: Any, tokenizer: Any, trained: Trained, collection: Collection | None) -> None:
    pages = Environment(
        loader=PackageLoader("thinksolve.lepe"),
        autoescape=select_autoescape(["svg"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    profile = Profile(
        prompt=asking_for_confidence(CONFIDENCE_PROMPTS[0]),
        **(collection.sampling if collection else {}),
    )
    known = {"trained": trained, "collection": collection, "prompt": CONFIDENCE_PROMPTS[0]}
    files = {
        "README.md": pages.get_template("card.md").render(known),
        "loss.svg": pages.get_template("loss.svg").render(known),
        "training.json": trained.model_dump_json(exclude={"model", "adapter"}),
        PROFILE_FILE: profile.model_dump_json(indent=2, exclude_none=True),
    }
    if trained.adapter:
        _replace(trained.adapter, [model, tokenizer], files)
        model = model.merge_and_unload()
    else:
        _retire(trained.model.with_name("adapter"))
    _replace(trained.model, [model, tokenizer], files)


def _replace(folder: Path, parts: list[Any], files: dict[str, str]) -> None:
    """The old folder stands until the new one is whole."""
    unfinished = folder.with_name(f"{folder.name}.unfinished")
    try:
        shutil.rmtree(unfinished, ignore_errors=True)
        for part in parts:
            part.save_pretrained(unfinished)
        for name, text in files.items():
            (unfinished / name).write_text(text, encoding="utf-8")
        _retire(folder)
        unfinished.rename(folder)
    except OSError as error:
        raise StorageError(
            f"Cannot write {folder}: {error.strerror}. Mend that and run the same command; "
            "the training is kept."
        ) from error


def _retire(folder: Path) -> None:
    """Remove an earlier result, and nothing that is the user's own."""
    if (folder / PROFILE_FILE).is_file():
        shutil.rmtree(folder)
