"""Which server and model may see transcripts."""

import re
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address

from tingxin.errors import TingxinError

# Narrow on purpose: no URL parser can read a different host from what this accepts.
_URL = re.compile(
    r"https?://(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?(?:/[\w.~%@:+/-]*)?",
    re.ASCII | re.IGNORECASE,
)
_OLLAMA_CLOUD_TAG = re.compile(r":\s*(?:[^:/]*-)?cloud\s*$", re.IGNORECASE)


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server, such as `http://127.0.0.1:11434/v1`, and a model on it.

    A server or model that is not on this machine needs `allow_remote`. A key, if the server
    wants one, goes in the environment variable TINGXIN_LLM_KEY.
    """

    url: str
    model: str
    allow_remote: bool = False

    def __post_init__(self) -> None:
        host = _host_of(self.url)
        if not self.model.strip() or not self.model.isprintable():
            raise TingxinError(
                f"The LLM's model is {self.model!r}. Expected its name on the server."
            )
        if self.allow_remote:
            return
        if not self.is_loopback:
            raise remote_refusal(f"The LLM's host {host} is not localhost, 127.0.0.1 or [::1]")
        if _OLLAMA_CLOUD_TAG.search(self.model):
            raise remote_refusal(f"The model {self.model!r} runs in Ollama's cloud")

    @property
    def is_loopback(self) -> bool:
        """Judged by spelling, since what a name resolves to can change after a check."""
        host = _host_of(self.url)
        try:
            address = ip_address(host.strip("[]"))
        except ValueError:
            return host == "localhost"
        if isinstance(address, IPv6Address) and address.ipv4_mapped:
            return address.ipv4_mapped.is_loopback
        return address.is_loopback


def remote_refusal(finding: str) -> TingxinError:
    return TingxinError(
        f"{finding}, so transcripts could leave this machine. Use a local model, or pass "
        "--allow-remote if your consent forms and data agreement allow that."
    )


def _host_of(url: str) -> str:
    match = _URL.fullmatch(url)
    if match is None or not 0 < int(match["port"] or 80) < 65536:
        # The URL is not repeated, because the fault may be a password in it.
        raise TingxinError(
            "The LLM's URL is malformed. Expected one like http://127.0.0.1:11434/v1, with no "
            "user name, password or query. A key goes in TINGXIN_LLM_KEY."
        )
    return match["host"].lower()
