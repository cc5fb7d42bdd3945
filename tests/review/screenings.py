"""Small screenings, made by the real workflow with a keyword tagger."""

import json

import pytest

import tingxin
from tests.cohorts import write
from tests.keywords import use_keywords
from tingxin.workflows.demo import COHORT as DEMO

TIMED = [
    {"start": 0, "end": 4000, "text": "你有没有伤害过自己？", "speaker": "interviewer"},
    {"start": 4500, "end": 7000, "text": "𠮷老师问过。我总跟同学吵架。", "speaker": "child"},
    {"start": 8000, "end": 9500, "text": "上个月，我划手臂了。", "speaker": "child"},
]
COHORT = {
    "calm/ER.txt": "心烦的时候我去跑步。",
    "silent/ER.txt": "你是怎么处理这些情绪的？",
    "told/ER.json": json.dumps(TIMED),
    "told/ER.opus": (DEMO / "02" / "ER.opus").read_bytes(),
}


def screen(out, changes=(), **settings):
    """Into `out`, from a cohort beside it. Browser tests too go without the reader's network."""
    cohort = write(out.with_name("cohort"), COHORT | dict(changes))
    with pytest.MonkeyPatch.context() as patch:
        use_keywords(patch)
        return tingxin.screen(cohort, out, **settings)


def rewrite(out, lines):
    text = "".join(json.dumps(line) + "\n" for line in lines)
    (out / "screening.jsonl").write_text(text, encoding="utf-8")
