"""The model's finished words, out of a server's response."""

import json
from typing import NamedTuple

from tingxin.indicators.llm.failure import NoReplyError

_FINISHED = (None, "", "stop", "eos", "eos_token", "end_turn")


class Completion(NamedTuple):
    content: str
    tokens_used: int  # prompt and reply together; 0 if the server does not say


def parse_completion(body: bytes) -> Completion:
    """Reads `content` alone. What is in `reasoning` or `reasoning_content` is a draft."""
    try:
        response = json.loads(body)
        choice = response["choices"][0]
        ending, message = choice.get("finish_reason"), choice["message"]
        refusal, content = message.get("refusal"), message.get("content") or ""
        if not isinstance(content, str):
            content = "".join(part["text"] for part in content if part["type"] == "text")
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise NoReplyError("the LLM server's response is not a chat completion") from None
    if refusal or ending == "content_filter":
        raise NoReplyError("the LLM refused to answer")
    if ending not in _FINISHED:
        raise NoReplyError("the LLM's reply was cut off")
    usage = response.get("usage")
    tokens = usage.get("total_tokens") if isinstance(usage, dict) else None
    return Completion(content, tokens if isinstance(tokens, int) else 0)
