"""The model's verdicts. Their form is read generously; their meaning is never guessed."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tingxin.indicators.llm.evidence import Quote, locate
from tingxin.indicators.llm.failure import NoReplyError
from tingxin.indicators.llm.pieces import Piece
from tingxin.indicators.reading import Finding

_TRUTH = {
    **dict.fromkeys(["true", "yes", "1", "1.0", "是"], True),
    **dict.fromkeys(["false", "no", "0", "0.0", "否"], False),
}
_QUOTE_KEYS = ("quotes", "quote", "evidence")
_CONFLICT = object()  # the value of a key that was given twice, differently


class Claim(NamedTuple):
    """What the model says of one name, before its quotes are looked for."""

    present: bool | None
    quotes: Sequence[Quote] = ()
    reason: str = ""  # why `present` is None


def findings_in(content: str, names: Sequence[str], piece: Piece) -> dict[str, Finding]:
    """A finding for each name, with offsets in the piece."""
    return {name: _finding(claim, piece) for name, claim in claims_in(content, names).items()}


def claims_in(content: str, names: Sequence[str]) -> dict[str, Claim]:
    final = _without_reasoning(content)
    if not final.strip():
        raise NoReplyError("the LLM's reply was empty")
    pairs = [pair for reply in _objects(final, names) for pair in reply.items()]
    if not pairs:
        raise NoReplyError("the LLM's reply is not the JSON asked for; it may be a refusal")
    verdicts = _object(pairs)
    return {name: _claim(verdicts.get(_key(name))) for name in names}


def _without_reasoning(content: str) -> str:
    # Some chat templates put the opening tag in the prompt, so only the closing one arrives.
    final = content.rpartition("</think>")[2]
    if "<think>" in final:
        raise NoReplyError("the LLM's reply was cut off")
    return final


def _objects(text: str, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Each JSON object that names an indicator, whatever prose, fence or wrapper is around it."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    position = 0
    while (position := text.find("{", position)) >= 0:
        try:
            found, end = decoder.raw_decode(text, position)
        except (RecursionError, ValueError):
            found = {}
        if any(_key(name) in found for name in names):
            yield found
            position = end
        else:
            position += 1


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for name, value in pairs:
        if result.setdefault(_key(name), value) != value:
            result[_key(name)] = _CONFLICT
    return result


def _key(name: str) -> str:
    return re.sub(r"[\s-]", "_", name.strip().lower())


def _claim(verdict: object) -> Claim:
    if verdict is None:
        return Claim(None, reason="the LLM left this indicator out")
    fields = verdict if isinstance(verdict, dict) else {"present": verdict}
    if verdict is _CONFLICT or _CONFLICT in fields.values():
        return Claim(None, reason="the LLM gave conflicting answers")
    present = _TRUTH.get(str(fields.get("present")).strip().lower())
    if present is None:
        return Claim(None, reason="the LLM said neither yes nor no")
    offered = [item for key in _QUOTE_KEYS for item in _items(fields.get(key))]
    if offered and not present:
        return Claim(None, reason="the LLM said no, yet gave a quote")
    return Claim(present, [quote for quote in map(_quote, offered) if quote])


def _finding(claim: Claim, piece: Piece) -> Finding:
    if not claim.present:
        return Finding(claim.present, reason=claim.reason or None)
    if spans := locate(claim.quotes, piece):
        return Finding(True, spans)
    return Finding(None, reason="the LLM said yes, but quoted nothing that the subject said")


def _items(value: object) -> list[object]:
    """Without the blanks that some models put in place of an empty list."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if (item.get("text", item) if isinstance(item, dict) else item)]


def _quote(item: object) -> Quote | None:
    fields = item if isinstance(item, dict) else {"text": item}
    text, turn = fields.get("text"), re.fullmatch(r"\d{1,6}", str(fields.get("turn")))
    return Quote(text, int(turn[0]) if turn else None) if isinstance(text, str) else None
