"""The prompt on a terminal: editing, history, pasting and completion."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import Completer, WordCompleter
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style

from thinksolve.cli.chat.pieces import signs
from thinksolve.cli.terminal import as_typed, plain

_STYLE = Style.from_dict(
    {
        "prompt": "ansicyan bold",
        "placeholder": "ansibrightblack",
        "bottom-toolbar": "noreverse ansibrightblack",
    }
)
_INVITATION = "Ask a question, or type / for commands"
_MENU_LINES = 6


class _History(FileHistory):
    """An entry reaches the disk only once it has worked, since a refused one may hold a key."""

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        pass

    def write(self, entry: str) -> None:
        with suppress(OSError, UnicodeError):
            Path(str(self.filename)).touch(mode=0o600)
            super().store_string(entry)


class Editor:
    is_typed = True

    def __init__(
        self, history: Path | None, completer: Completer, toolbar: Callable[[], str]
    ) -> None:
        self._history: History = _History(history) if history else InMemoryHistory()
        # Standard output may be a file that collects the answers.
        self._output = create_output(sys.stderr)
        self._session: PromptSession[str] = PromptSession(
            [("class:prompt", signs("❯ "))],
            multiline=True,
            prompt_continuation="  ",
            placeholder=lambda: "" if get_app().is_done else [("class:placeholder", _INVITATION)],
            history=self._history,
            auto_suggest=AutoSuggestFromHistory(),
            completer=completer,
            complete_while_typing=Condition(self._is_at_a_command),
            reserve_space_for_menu=_MENU_LINES,
            bottom_toolbar=lambda: "  " + plain(toolbar()).plain,
            key_bindings=_keys(),
            enable_open_in_editor=True,
            enable_suspend=True,
            style=_STYLE,
            output=self._output,
        )

    def read(self) -> str:
        return as_typed(self._session.prompt())

    def read_pick(self, answers: Sequence[str]) -> str:
        picking: PromptSession[str] = PromptSession(
            [("class:prompt", "Pick: ")],
            completer=WordCompleter([plain(answer).plain for answer in answers], sentence=True),
            complete_while_typing=False,
            style=_STYLE,
            output=self._output,
        )
        return as_typed(picking.prompt())

    def remember(self, entry: str) -> None:
        if isinstance(self._history, _History):
            self._history.write(entry)

    def _is_at_a_command(self) -> bool:
        return self._session.default_buffer.text.startswith("/")


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif _is_mid_paste(event):
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    @keys.add("c-j")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-c", filter=~is_searching)
    def clear(event: KeyPressEvent) -> None:
        if event.current_buffer.text:
            event.current_buffer.reset()
        else:
            event.app.exit(exception=KeyboardInterrupt)

    return keys


def _is_mid_paste(event: KeyPressEvent) -> bool:
    """Where a terminal does not mark a paste, its lines would each be sent as a question."""
    waiting = [key.data for key in event.key_processor.input_queue if key.key != Keys.CPRResponse]
    following = "".join(waiting).lstrip("\r\n")[:1]
    is_text = following.isprintable() and following not in ("", "/")
    return is_text and not event.current_buffer.text.startswith("/")
