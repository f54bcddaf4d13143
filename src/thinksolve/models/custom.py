"""A LangChain chat model or LLM that the user built."""

import json
import re
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseLanguageModel, BaseLLM
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable, RunnableBinding, RunnableConfig
from langchain_core.runnables.config import merge_configs

from thinksolve.models.backend import Backend, Sampling, ending_of, reply_from
from thinksolve.models.faults import classify
from thinksolve.models.loop import in_own_thread
from thinksolve.prompts.template import Turn, as_transcript
from thinksolve.records import Reply, RoleName, valid_unicode

# These hold the weights in this process, and are not safe to call from two threads.
_IN_PROCESS = {"vllm", "llamacpp", "llama-cpp-python", "huggingface_pipeline"}
_CAP_FIELDS = ("max_tokens", "max_new_tokens", "num_predict", "max_output_tokens")


class CustomBackend(Backend):
    """Leaves retries to the model's own client, so that they happen in one layer."""

    def __init__(self, runnable: Runnable[Any, Any]) -> None:
        self._bound: dict[str, Any] = {}
        self._config: RunnableConfig = {}
        if isinstance(runnable, RunnableBinding):
            self._bound, self._config = dict(runnable.kwargs), runnable.config
            runnable = runnable.bound
        self._model: Any = runnable
        self._fields = getattr(type(runnable), "model_fields", {})
        names = (getattr(runnable, field, None) for field in ("model_name", "model", "model_id"))
        self.name = next((name for name in names if isinstance(name, str)), runnable.get_name())
        self.label = self.name
        self.url = _address_of(runnable)
        self.endpoint = f"object-{id(runnable)}"
        self.identity = _identity_of(runnable, self._bound, self.url)
        self.own_temperature = self._own("temperature")
        self.own_max_tokens = next(filter(None, map(self._own, _CAP_FIELDS)), None)
        if getattr(runnable, "_llm_type", None) in _IN_PROCESS:
            self.is_parallel, self.timeout = False, None

    def default_temperature(self, role: RoleName) -> float | None:
        return None

    async def generate(
        self, turns: Sequence[Turn], sampling: Sampling, config: RunnableConfig
    ) -> Reply:
        model, options = self._configured(sampling)
        config = merge_configs(self._config, config)
        try:
            if isinstance(model, BaseLLM):
                return await _complete(model, turns, options, config)
            return await _chat(model, turns, options, config)
        except Exception as error:
            raise classify(error) from error

    def _own(self, setting: str) -> Any:
        return self._bound.get(setting, getattr(self._model, setting, None))

    def _configured(self, sampling: Sampling) -> tuple[Any, dict[str, Any]]:
        """The model with this call's settings; the user's own object is never changed."""
        cap_field = next((name for name in _CAP_FIELDS if name in self._fields), "max_tokens")
        wanted: dict[str, Any] = {
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": sampling.top_k,
            cap_field: sampling.max_tokens,
        }
        settings = {name: value for name, value in wanted.items() if value is not None}
        uses_responses_api = getattr(self._model, "_use_responses_api", lambda _: False)
        if "seed" in self._fields and not uses_responses_api({}):
            settings["seed"] = sampling.seed
        fields = {name: value for name, value in settings.items() if name in self._fields}
        options = {
            name: value
            for name, value in {**self._bound, **settings, **sampling.extra}.items()
            if name not in fields
        }
        if sampling.stop:
            options["stop"] = list(sampling.stop)
        if isinstance(self._model, BaseLanguageModel) and _has_cache(self._model):
            # A LangChain cache would turn many samples into copies of one.
            self._model = self._model.model_copy(update={"cache": False})
        return self._model.model_copy(update=fields) if fields else self._model, options


async def _chat(
    model: Runnable[Any, Any], turns: Sequence[Turn], options: Any, config: RunnableConfig
) -> Reply:
    # The blocking method comes first: an async client stays tied to the loop that first used it.
    messages = convert_to_messages(turns)
    try:
        output = await in_own_thread(lambda: model.invoke(messages, config, **options))
    except (NotImplementedError, TypeError) as error:
        if isinstance(error, TypeError) and "ainvoke" not in str(error):
            raise
        output = await model.ainvoke(messages, config, **options)
    if not isinstance(output, str | BaseMessage):
        raise ValueError(f"the model returned {type(output).__name__}, not a message or text")
    return reply_from(AIMessage(output) if isinstance(output, str) else output)


async def _complete(
    model: BaseLLM, turns: Sequence[Turn], options: dict[str, Any], config: RunnableConfig
) -> Reply:
    prompt, next_turn = as_transcript(turns)
    options = {
        **options,
        "stop": [*options.get("stop", ()), next_turn],
        "callbacks": config.get("callbacks"),
        "tags": config.get("tags"),
        "metadata": config.get("metadata"),
    }
    result: LLMResult = await in_own_thread(lambda: model.generate([prompt], **options))
    generation = result.generations[0][0]
    usage = (result.llm_output or {}).get("token_usage") or {}
    return Reply(
        text=valid_unicode(generation.text.partition(next_turn)[0]),
        ending=ending_of((generation.generation_info or {}).get("finish_reason")),
        input_tokens=usage.get("prompt_tokens"),
        output_tokens=usage.get("completion_tokens"),
    )


def _has_cache(model: BaseLanguageModel[Any]) -> bool:
    return model.cache is not False and (model.cache is not None or get_llm_cache() is not None)


def _address_of(model: object) -> str | None:
    places = (getattr(model, "root_client", None), model)
    addresses = [getattr(place, "base_url", None) for place in places]
    address = next(filter(None, [*addresses, getattr(model, "openai_api_base", None)]), None)
    return str(address) if address else None


def _identity_of(model: Runnable[Any, Any], bound: dict[str, Any], url: str | None) -> str:
    """The class and all its plain settings. The store keeps only a hash of this."""
    if not isinstance(model, BaseLanguageModel):
        # Nothing says what a function or a chain does, so its replies serve only this object.
        return f"{model.get_name()}-{uuid4()}"
    ignored = re.compile("key|token$|secret|password|headers|timeout|retries|verbose|cache")
    plain = {
        name: value
        for name, value in model
        if isinstance(value, str | int | float | list | dict) and not ignored.search(name)
    }
    described = [type(model).__qualname__, url, plain, dict(model._identifying_params), bound]
    return json.dumps(described, sort_keys=True, default=repr, skipkeys=True)
