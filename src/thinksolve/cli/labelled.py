"""What `calibrate` and `tune` share: options in, progress and spending shown."""

from collections.abc import Callable
from typing import Any, TypeVar

from thinksolve.cli.assembly import graph_arguments
from thinksolve.cli.progress import RunProgress
from thinksolve.cli.settings import Settings, load_settings
from thinksolve.cli.terminal import note, show_library_messages, warnings_as_lines
from thinksolve.cli.whole_file import describe_spending, take_file_options

T = TypeVar("T")


def run_on_labels(work: Callable[[Settings, dict[str, Any]], T], options: dict[str, Any]) -> T:
    own = take_file_options(options)
    own |= {name: options.pop(name) for name in ("limit", "split", "subjects", "data_dir")}
    settings = load_settings(**options)
    show_library_messages()
    progress = RunProgress()
    try:
        with warnings_as_lines():
            own |= {"budget": settings.budget, "on_progress": progress.show}
            return work(settings, own | graph_arguments(settings))
    finally:
        progress.stop()
        if progress.latest:
            note(describe_spending(progress.latest, settings.budget))
