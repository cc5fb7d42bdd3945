"""Two things that Ollama does without a word: forward a prompt to its cloud, and cut it short."""

import openai

from tingxin.errors import TingxinError
from tingxin.indicators.llm.connection import is_working, listed, look_up
from tingxin.indicators.llm.endpoint import Endpoint, remote_refusal
from tingxin.indicators.llm.failure import NoReplyError

_BYTES_PER_TOKEN = 2  # a cautious figure: English takes about four, Chinese three or more


async def local_digest(client: openai.AsyncOpenAI, endpoint: Endpoint) -> str | None:
    """The digest of the model if Ollama runs it itself. Refuses one that it would forward."""
    response = await look_up(client, _native_url(endpoint, "tags"))
    if not is_working(response) and not endpoint.allow_remote:
        raise remote_refusal(f"{endpoint.url} did not say whether its model is a cloud model")
    # llama-server imitates this list, but without digests.
    models = {
        _full_name(str(model.get("name") or model.get("model"))): model
        for model in listed(response, "models")
        if model.get("digest") or _is_forwarded(model)
    }
    model = models.get(_full_name(endpoint.model))
    if model is None:
        # With permission, a cloud model can be used without being installed.
        if models and not endpoint.allow_remote:
            raise TingxinError(
                f"Ollama has no model {endpoint.model!r}. It has: {', '.join(sorted(models))}."
            )
        return None
    if not _is_forwarded(model):
        return str(model["digest"])
    if not endpoint.allow_remote:
        raise remote_refusal(f"Ollama forwards the model {endpoint.model!r} to its cloud")
    return None


async def check_context(
    client: openai.AsyncOpenAI, endpoint: Endpoint, digest: str, prompt: str, tokens_used: int
) -> None:
    """Reject a reply for which the model may not have seen the whole prompt."""
    # The count that Ollama reports is taken after the cut, so it is not enough alone.
    needed = max(tokens_used, len(prompt.encode()) // _BYTES_PER_TOKEN)
    for model in listed(await look_up(client, _native_url(endpoint, "ps")), "models"):
        context = model.get("context_length")
        if model.get("digest") == digest and isinstance(context, int) and 0 < context <= needed:
            raise NoReplyError(
                f"Ollama may have cut the transcript to fit {context} tokens; "
                "raise OLLAMA_CONTEXT_LENGTH or the model's num_ctx"
            )


def _native_url(endpoint: Endpoint, route: str) -> str:
    return f"{endpoint.url.rstrip('/').removesuffix('/v1')}/api/{route}"


def _is_forwarded(model: dict[str, object]) -> bool:
    return bool(model.get("remote_host") or model.get("remote_model"))


def _full_name(name: str) -> str:
    name = name.strip().lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"
