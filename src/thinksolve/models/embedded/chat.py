"""The embedded engine as a LangChain chat model, so that callbacks see its calls."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableConfig

from thinksolve.errors import InputError, ModelError
from thinksolve.models.backend import Backend, CallFailed, Sampling, reply_from
from thinksolve.models.embedded.prepare import prepared_folder
from thinksolve.models.embedded.source import identify
from thinksolve.models.loop import in_own_thread
from thinksolve.models.spec import Spec
from thinksolve.prompts.template import Turn
from thinksolve.records import Reply

if TYPE_CHECKING:
    from thinksolve.models.embedded.engine import Engine

_LIBRARIES = ("ctranslate2", "transformers", "torch")
_SPEAKERS = {"human": "user", "ai": "assistant", "system": "system"}

_loading = threading.Lock()
_engines: dict[str, Engine] = {}


def load_engine(name: str) -> Engine:
    """The one loaded copy of a model, which every role and graph in the process shares."""
    identity = identify(name)
    with _loading:
        if identity not in _engines:
            folder = prepared_folder(name)
            from thinksolve.models.embedded.engine import Engine

            try:
                _engines[identity] = Engine(folder)
            except Exception as error:
                raise ModelError(
                    f"Cannot load {name}: {error}. Delete {folder} to have it prepared again."
                ) from error
        return _engines[identity]


class EmbeddedChat(BaseChatModel):
    model: str
    engine: Any

    @property
    def _llm_type(self) -> str:
        return "thinksolve-embedded"

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return _as_result(self.engine.submit(_as_turns(messages), Sampling(**options)).result())

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        reply = self.engine.submit(_as_turns(messages), Sampling(**options, stop=tuple(stop or ())))
        return _as_result(await asyncio.wrap_future(reply))


class EmbeddedBackend(Backend):
    # Time in the queue says nothing about a call's health, and the token cap bounds each one.
    timeout = None
    max_tokens = 320
    is_free = True
    questions_at_once = 8

    def __init__(self, spec: Spec) -> None:
        if not all(find_spec(library) for library in _LIBRARIES):
            raise InputError(
                f"{spec} needs the embedded engine. Install thinksolve with its 'local' extra "
                "(in a checkout: pip install '.[local]'), or name a server with --solver."
            )
        self.label = self.endpoint = str(spec)
        self.name = spec.name
        self.identity = f"local:{identify(spec.name)}"
        self._chat: EmbeddedChat | None = None

    def load(self) -> None:
        load_engine(self.name)

    async def generate(
        self, turns: Sequence[Turn], sampling: Sampling, config: RunnableConfig
    ) -> Reply:
        if self._chat is None:
            try:
                engine = await in_own_thread(lambda: load_engine(self.name))
            except (InputError, ModelError) as error:
                raise CallFailed("unknown_model", str(error)) from error
            self._chat = EmbeddedChat(model=self.name, engine=engine, cache=False)
        options = {name: value for name, value in vars(sampling).items() if value}
        return reply_from(await self._chat.ainvoke(list(turns), config, **options))


def _as_turns(messages: list[BaseMessage]) -> list[Turn]:
    return [Turn(_SPEAKERS[message.type], message.text) for message in messages]


def _as_result(reply: Reply) -> ChatResult:
    read, written = reply.input_tokens or 0, reply.output_tokens or 0
    message = AIMessage(
        reply.text,
        response_metadata={"finish_reason": "stop" if reply.ending == "complete" else "length"},
        usage_metadata={
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
        },
    )
    return ChatResult(generations=[ChatGeneration(message=message)])
