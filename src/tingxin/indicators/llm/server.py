"""The check at the start: is the server up, and what does it serve?"""

from dataclasses import dataclass

import openai

from tingxin.errors import TingxinError
from tingxin.indicators.llm import ollama
from tingxin.indicators.llm.connection import KEY_VARIABLE, connect, is_working, listed, look_up
from tingxin.indicators.llm.endpoint import Endpoint


@dataclass(frozen=True)
class Server:
    endpoint: Endpoint
    # What is loaded tells more than the endpoint's model name, which llama-server ignores.
    sole_model: str | None
    ollama_digest: str | None


async def check_server(endpoint: Endpoint) -> Server:
    async with connect(endpoint) as client:
        names = await _model_names(client, endpoint)
        sole_model = names[0] if len(names) == 1 else None
        digest = await ollama.local_digest(client, endpoint)
        return Server(endpoint, None if digest else sole_model, digest)


async def _model_names(client: openai.AsyncOpenAI, endpoint: Endpoint) -> list[str]:
    where = f"The LLM server at {endpoint.url}"
    response = await look_up(client, "models")
    if response is None:
        raise TingxinError(f"{where} cannot be reached. Start it, or check the URL.")
    status = response.status_code
    if 300 <= status < 400:
        raise TingxinError(f"{where} redirects, which is never followed. Give the final URL.")
    if status in (401, 403):
        raise TingxinError(f"{where} refused access (HTTP {status}). Check {KEY_VARIABLE}.")
    if not is_working(response):
        raise TingxinError(f"{where} is not ready (HTTP {status}). It may be loading its model.")
    # Some servers keep no list of models, so a 404 alone is not a fault.
    if status == 404 and listed(await look_up(client, "v1/models"), "data"):
        raise TingxinError(f"{where} has its API under /v1. Add that to the URL.")

    models = listed(response, "data")
    names = [str(model.get("id")) for model in models]
    # Other servers answer to names that they do not list.
    if endpoint.model not in names and any(model.get("owned_by") == "vllm" for model in models):
        raise TingxinError(f"{where} has no model {endpoint.model!r}. It has: {', '.join(names)}.")
    return names
