"""`indicators` and `score-indicators`: reading texts, and measuring a reader."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, StrictInt

from tingxin.cohort.protocol import load_protocol
from tingxin.errors import TingxinError
from tingxin.files import PathLike, parse, read_jsonl
from tingxin.indicators.builtin import BuiltInReader
from tingxin.indicators.interviewer import as_answer
from tingxin.indicators.reading import Finding
from tingxin.text.transcript import MAX_CHARACTERS, Segment, Transcript
from tingxin.workflows.options import DEFAULTS, Options, as_path


class _Line(BaseModel):
    id: StrictInt | str
    text: str | None = Field(max_length=MAX_CHARACTERS)  # None, as for an unreadable recording


class _LabelledLine(_Line):
    labels: dict[str, bool | None] = Field(default_factory=dict)
    disclosure: bool | None = None  # self-harm or suicidal ideation


@dataclass(frozen=True)
class ReadText:
    id: str | int
    text: str
    indicators: Mapping[str, Finding]

    def as_json(self) -> dict[str, Any]:
        found = {name: finding.as_json(self.text) for name, finding in self.indicators.items()}
        return {"id": self.id, "indicators": found}


def read_indicators(
    texts: PathLike | Mapping[str, str], *, options: Options = DEFAULTS
) -> list[ReadText]:
    """Read a JSON Lines file, or texts by id: with the LLM if there is one, else the built-in."""
    if isinstance(texts, Mapping):
        return _read([parse(_Line, {"id": k, "text": v}, k) for k, v in texts.items()], options)
    return _read(read_jsonl(Path(texts), _Line), options)


def score_indicators(labelled: PathLike, *, options: Options = DEFAULTS) -> dict[str, Any]:
    """How a reader's answers match a file's `labels` or `disclosure`, with 95% intervals."""
    from tingxin.evaluate.readers import DISCLOSURE, reader_scores

    lines = list(read_jsonl(Path(labelled), _LabelledLine))
    known = [indicator.name for indicator in options.indicators()]
    if unknown := sorted({name for line in lines for name in line.labels} - set(known)):
        raise TingxinError(
            f"{labelled}: unknown label {unknown[0]!r}. Expected {', '.join(known)}."
        )
    truths = [{**line.labels, DISCLOSURE: line.disclosure} for line in lines]
    if all(label is None for truth in truths for label in truth.values()):
        raise TingxinError(
            f'{labelled} has no labels. Expected lines such as {{"id": "1", "text": "...", '
            '"labels": {"self_harm": 0}}.'
        )
    found = [{n: f.present for n, f in read.indicators.items()} for read in _read(lines, options)]
    return reader_scores(truths, found)


def _read(lines: Iterable[_Line], options: Options) -> list[ReadText]:
    texts = [(line.id, line.text or "") for line in lines]
    questions = load_protocol(as_path(options.protocol)).questions
    cache = options.open_cache()
    reader = options.llm_reader(cache) or BuiltInReader(cache, options.device)
    answers = [
        as_answer(str(name), Transcript((Segment(None, None, text),)), questions)
        for name, text in texts
    ]
    return [
        ReadText(name, text, reading.findings)
        for (name, text), reading in zip(texts, reader.read(answers), strict=True)
    ]
