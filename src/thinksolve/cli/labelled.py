"""What `calibrate` and `tune` share: options in, progress and spending shown."""

from collections.abc import Callable
from typing import Any, TypeVar

from thinksolve.cli.assembly import graph_arguments
from thinksolve.cli.progress import watching_a_run
from thinksolve.cli.settings import Settings, load_settings
from thinksolve.cli.taking import take, take_file_options

T = TypeVar("T")


def run_on_labels(work: Callable[[Settings, dict[str, Any]], T], options: dict[str, Any]) -> T:
    own = take_file_options(options) | take(options, "limit", "split", "subjects", "data_dir")
    settings = load_settings(**options)
    with watching_a_run(settings.budget) as progress:
        own |= {"budget": settings.budget, "on_progress": progress.show}
        return work(settings, own | graph_arguments(settings))
