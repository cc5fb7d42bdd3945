"""Small screenings, made by the real workflow with a keyword tagger."""

import json
import re

import numpy as np
import pytest

import tingxin
from tests.cohorts import write
from tests.conftest import KEYWORDS
from tingxin.indicators import builtin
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


def _margins(_self, answers, _cache):
    for index, answer in answers.items():
        found = np.full((len(answer.text), len(builtin.OUTPUTS)), -5, np.float32)
        for name, pattern in KEYWORDS.items():
            for match in re.finditer(pattern, answer.text):
                found[match.start() : match.end(), builtin.OUTPUTS.index(name)] = 5
        yield index, found


def screen(out, changes=(), **settings):
    """Into `out`, from a cohort beside it. Browser tests too go without the reader's network."""
    cohort = write(out.with_name("cohort"), COHORT | dict(changes))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtin._Language, "margins", _margins)
        patch.setattr(builtin._Language, "encoder", lambda _self: None)
        return tingxin.screen(cohort, out, **settings)


def rewrite(out, lines):
    text = "".join(json.dumps(line) + "\n" for line in lines)
    (out / "screening.jsonl").write_text(text, encoding="utf-8")
