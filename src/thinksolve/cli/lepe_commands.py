"""The `lepe` commands and their help. This module must stay quick to import."""

from collections.abc import Callable
from typing import Any

import click
from click import option

from thinksolve.cli.help import SectionedCommand
from thinksolve.cli.options import (
    Command,
    budget_option,
    file_options,
    some_graph_options,
    together,
)

_CALLING = ("seed", "max_tokens", "concurrency", "timeout", "price", "key_env", "store", "config")
_data_dir = option("--data-dir", metavar="DIR", help="Benchmarks, with no download.")
_limit = option("--limit", type=int, metavar="N", help="Take N questions from each source.")
_out_of_domain = option(
    "--out-of-domain", metavar="SOURCE", multiple=True, help="Questions of another kind."
)
_collecting = together(
    click.argument("sources", metavar="SOURCE...", nargs=-1, required=True),
    option("-o", "--output", required=True, metavar="DIR", help="The folder for every stage."),
    option("--solver", metavar="SPEC", multiple=True, help="The model to be trained."),
    option("--k", type=int, default=8, show_default=True, help="Attempts at each question."),
    option("--rewriter", metavar="SPEC", help="A model that rewords the questions."),
    option("--thinker", metavar="SPEC", help="Writes plans, so that the solver learns to use one."),
    option(
        "--plan-share",
        type=float,
        metavar="SHARE",
        help="Questions that get a plan.  [default: 0.25 with a thinker]",
    ),
    option(
        "--fuzziness",
        type=click.Choice(["distinct", "variance"]),
        default="distinct",
        help="How multiple-choice questions are picked for the second round.  [default: distinct]",
    ),
    option(
        "--validation", type=int, default=0, metavar="N", help="Keep N more, to choose settings."
    ),
    option("--top-k", type=int, metavar="N", help="Sample from N tokens.  [default: 40]"),
    option("--top-p", type=float, metavar="P", help="Nucleus sampling.  [default: 0.9]"),
    option(
        "--split", metavar="NAME", help="A benchmark's split.  [default: training, if it has one]"
    ),
    _limit,
    _data_dir,
    budget_option,
    file_options,
    some_graph_options("temperature", *_CALLING),
)
_training = together(
    option("--base", metavar="HUB_ID|FOLDER", help="The weights.  [default: the local: solver's]"),
    option("--full", is_flag=True, help="Train every weight, not a LoRA adapter."),
    option("--rank", type=int, metavar="N", help="Of the adapter.  [default: 16]"),
    option("--layers", type=int, metavar="N", help="Adapt only the last N layers.  [default: all]"),
    option(
        "--int8", is_flag=True, help="On a CPU, run the frozen weights in int8, which is faster."
    ),
    option("--epochs", type=float, metavar="N", help="Passes over the rows.  [default: 1]"),
    option("--steps", type=int, metavar="N", help="Train for N steps, whatever the epochs."),
    option("--batch-size", type=int, metavar="N", help="Rows a step, in all.  [default: 4]"),
    option("--learning-rate", type=float, metavar="RATE", help="At its peak.  [default: 0.0006]"),
    option(
        "--confidence-weight",
        type=float,
        metavar="W",
        help="Of the confidence in the loss; the paper has 1.  [default: 30]",
    ),
    option("--restart", is_flag=True, help="Discard the checkpoints."),
)


def _hold_out(default: int) -> Callable[[Command], Command]:
    words = f"Keep N questions for 'lepe eval'.  [default: {default}]"
    return option("--hold-out", type=int, default=default, metavar="N", help=words)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def lepe() -> None:
    """Train a small solver to state how likely it is to be right.

    \b
    Example:
      thinksolve lepe run asdiv=900 -o tuned --solver local:ORG/MODEL
    """


lepe.command_class = SectionedCommand


@lepe.command()
@_collecting
@_hold_out(300)
@_training
@_out_of_domain
def run(**options: Any) -> None:
    """Collect, build, train and evaluate, with their options. The same command again resumes.

    \b
    Example:
      thinksolve lepe run asdiv=900 -o tuned --solver local:ORG/MODEL --out-of-domain svamp=300
    """
    from thinksolve.cli.commands.lepe import run

    run(**options)


@lepe.command()
@_collecting
@_hold_out(0)
def collect(**options: Any) -> None:
    """Find how often a solver gets each question right. The same command again resumes.

    A SOURCE is a benchmark or a labelled file; SOURCE=N takes N of its questions.

    \b
    Example:
      thinksolve lepe collect asdiv=600 addsub -o tuned --solver local:ORG/MODEL --hold-out 300
    """
    from thinksolve.cli.commands.lepe import collect

    collect(**options)


@lepe.command()
@click.argument("folder", metavar="DIR")
def build(folder: str) -> None:
    """Write DIR/train.jsonl from what was collected.

    \b
    Example:
      thinksolve lepe build tuned
    """
    from thinksolve.cli.commands.lepe import build

    build(folder)


@lepe.command()
@click.argument("folder", metavar="DIR")
@option(
    "--method",
    type=click.Choice(["lepe", "suc", "lepe-random"]),
    default="lepe",
    help="LePe, or a baseline for 'lepe eval'.  [default: lepe]",
)
@_training
@option("--seed", type=int, metavar="N", help="[default: 0]")
def train(**options: Any) -> None:
    """Fine-tune the solver into DIR/model and DIR/adapter. The same command again resumes.

    \b
    Example:
      torchrun --nproc-per-node 2 -m thinksolve lepe train tuned --epochs 3
    """
    from thinksolve.cli.commands.lepe import train

    train(**options)


@lepe.command("eval")
@click.argument("folder", metavar="DIR")
@option("-o", "--output", metavar="DIR", help="For lepe.json and .html.  [default: DIR/eval]")
@option("--test", metavar="SOURCE", help="What to score.  [default: the held-out questions]")
@_out_of_domain
@option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    help="lepe, prompted, first-prob, suc, lepe-random or constant.  [default: all]",
)
@option("--solver", metavar="SPEC", multiple=True, help="The base model.  [default: as collected]")
@option("--served", metavar="METHOD=SPEC", multiple=True, help="A server for a trained model.")
@_limit
@_data_dir
@budget_option
@file_options
@some_graph_options(*_CALLING)
def evaluate(**options: Any) -> None:
    """Compare the trained model's confidence with the baselines'. The same command again resumes.

    \b
    Example:
      thinksolve lepe eval tuned --out-of-domain svamp=300
    """
    from thinksolve.cli.commands.lepe import evaluate

    evaluate(**options)
