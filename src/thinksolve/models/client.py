"""A ChatOpenAI that keeps reasoning text, never retries, and tells a host only its own key."""

import os
from typing import Any

import openai
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

CONNECT_SECONDS = 10.0


class ReasoningChat(ChatOpenAI):
    def _create_chat_result(self, response: Any, generation_info: Any = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        choices = response["choices"] if isinstance(response, dict) else response.choices
        for generation, choice in zip(result.generations, choices, strict=False):
            _keep_reasoning(dict(dict(choice)["message"]), generation.message.additional_kwargs)
            # A whole response needs no finish reason to show that it is whole; a stream does.
            if generation.generation_info and not generation.generation_info["finish_reason"]:
                generation.generation_info["finish_reason"] = "stop"
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], *rest: Any, **named: Any
    ) -> ChatGenerationChunk | None:
        generation = super()._convert_chunk_to_generation_chunk(chunk, *rest, **named)
        if generation and chunk.get("choices"):
            delta = chunk["choices"][0].get("delta") or {}
            _keep_reasoning(delta, generation.message.additional_kwargs)
        return generation


def _keep_reasoning(sent: dict[str, Any], kept: dict[str, Any]) -> None:
    reasoning = sent.get("reasoning_content") or sent.get("reasoning")
    if isinstance(reasoning, str):
        kept["reasoning_content"] = reasoning


def connect(name: str, url: str, key: str | None, *, is_openai: bool) -> ReasoningChat:
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    meant_for_openai = ["Authorization", "OpenAI-Organization", "OpenAI-Project"]
    meant_for_openai += [line.partition(":")[0].strip() for line in custom]

    async def withhold_openai_headers(request: Any) -> None:
        for header in meant_for_openai:
            request.headers.pop(header, None)
        if key:
            request.headers["Authorization"] = f"Bearer {key}"

    return ReasoningChat(
        model=name,
        base_url=url,
        # Without a stand-in, the client would send OPENAI_API_KEY to any address.
        api_key=SecretStr(key or "none"),
        openai_proxy=None,
        http_async_client=openai.DefaultAsyncHttpxClient(
            follow_redirects=False,
            event_hooks={"request": [] if is_openai else [withhold_openai_headers]},
        ),
        # The call path limits the time of the whole call.
        timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
        max_retries=0,
        cache=False,
        use_responses_api=False,
        stream_usage=True,
    )
