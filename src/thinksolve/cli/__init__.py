"""The `thinksolve` command: the only code that prints. Commands import their work when run."""

import os
import sys
from collections.abc import Sequence

import click

from thinksolve.cli.commands import thinksolve
from thinksolve.errors import InputError, ThinksolveError

INTERRUPTED = 130


def run_command(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status. An error is one line on standard error."""
    try:
        return int(thinksolve.main(arguments, "thinksolve", standalone_mode=False) or 0)
    except click.ClickException as error:
        message, status = error.format_message(), InputError.exit_status
    except ThinksolveError as error:
        message, status = str(error), error.exit_status
    except (KeyboardInterrupt, click.Abort):
        message, status = "Interrupted.", INTERRUPTED
    from thinksolve.cli.terminal import complain

    complain(message, label="" if status == INTERRUPTED else "Error: ")
    return status


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # transformers advises on matters that are not the user's to change.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    status = run_command()
    if status == INTERRUPTED:
        # A download or a model's prefill cannot be cancelled, and would hold up a tidy exit.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
