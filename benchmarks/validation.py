"""Recall and false alarms of the relevance and personal information stages.

python -m benchmarks.validation [--lines odd] [--llm-url URL --llm-model NAME]
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
from pydantic import BaseModel

from tingxin.cohort.protocol import SW1
from tingxin.evaluate.intervals import proportion
from tingxin.files import read_jsonl
from tingxin.indicators.interviewer import as_answer
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.privacy.validation import Validator
from tingxin.privacy.verdict import Spoken, Verdict
from tingxin.runtime.cache import Cache
from tingxin.text.locate import occurrences
from tingxin.text.transcript import Segment, Transcript

CASES = Path(__file__).with_name("data") / "validation.jsonl"
LINES = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
LANGUAGES = ("zh", "en")
# The built-in protocol's passage is Chinese. A study in English would set this one.
ENGLISH_PASSAGE = (
    "The North Wind and the Sun were disputing which was the stronger, when a traveler came along "
    "wrapped in a warm cloak. They agreed that the one who first succeeded in making the traveler "
    "take his cloak off should be considered stronger than the other. Then the North Wind blew as "
    "hard as he could, but the more he blew the more closely did the traveler fold his cloak "
    "around him; and at last the North Wind gave up the attempt. Then the Sun shined out warmly, "
    "and immediately the traveler took off his cloak. And so the North Wind was obliged to confess "
    "that the Sun was the stronger of the two."
)


class Planted(BaseModel):
    kind: str
    text: str


class Case(BaseModel):
    id: str
    task: str
    language: str
    text: str
    relevant: bool
    identifiers: list[Planted]

    def spoken(self) -> Spoken:
        task = SW1.task(self.task)
        if task.passage and self.language == "en":
            task = task.model_copy(update={"passage": ENGLISH_PASSAGE})
        answer = as_answer(self.id, Transcript((Segment(None, None, self.text),)), SW1.questions)
        return Spoken(self.id, task, self.text, answer.interviewer)


def observations(case: Case, about: Verdict, private: Verdict) -> Iterator[tuple[str, bool]]:
    """An unknown counts as withheld, as it does in a release."""
    topic = "on topic" if case.relevant else "off topic"
    yield f"Relevance: {topic}, withheld", about.outcome != "passed"
    yield f"Relevance: {topic}, withheld: {case.task}", about.outcome != "passed"
    holding = "with" if case.identifiers else "without"
    yield f"Texts {holding} an identifier, withheld", private.outcome != "passed"
    for planted in case.identifiers:
        places = occurrences(planted.text, case.text)
        quoted = any(place.overlaps(quote) for place in places for quote in private.quotes)
        yield "Identifiers quoted", quoted
        yield f"Identifiers quoted: {planted.kind}", quoted


def share(hits: list[bool]) -> str:
    if not hits:
        return "no cases"
    found = proportion(sum(hits), len(hits))
    return f"{sum(hits)}/{len(hits)}, {found['value']:.0%} ({found['low']:.0%}-{found['high']:.0%})"


@click.command()
@click.option("--lines", type=click.Choice(list(LINES)), default="all", help="Counted from 1.")
@click.option("--llm-url")
@click.option("--llm-model", default="")
def main(lines: str, llm_url: str | None, llm_model: str) -> None:
    cases = list(read_jsonl(CASES, Case))[LINES[lines]]
    validator = Validator(Cache(), "auto", Endpoint(llm_url, llm_model) if llm_url else None)
    verdicts = validator.validate([case.spoken() for case in cases])
    rows: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for case, (_, about, private) in zip(cases, verdicts, strict=True):
        for row, hit in observations(case, about, private):
            rows[row].append((case.language, hit))
    print(f"{len(cases)} texts, {dict(validator.identity)}\n")
    print("| Measure | All | Chinese | English |\n|---|---|---|---|")
    for row, results in sorted(rows.items()):
        groups = [[hit for _, hit in results]]
        groups += ([hit for spoken_in, hit in results if spoken_in == code] for code in LANGUAGES)
        print(f"| {row} | {' | '.join(map(share, groups))} |")


if __name__ == "__main__":
    main()
