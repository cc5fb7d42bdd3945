"""A keyword list in place of the built-in reader's network."""

import re

import numpy as np

from tingxin.indicators import builtin

KEYWORDS = {
    "self_harm": "划手臂|cut myself",
    "suicidal_ideation": "不想活",
    "safeguarding": "打我",
    "exercise": "跑步",
}


def _margins(_self, answers, _cache):
    for index, answer in answers.items():
        found = np.full((len(answer.text), len(builtin.OUTPUTS)), -5, np.float32)
        for name, pattern in KEYWORDS.items():
            for match in re.finditer(pattern, answer.text):
                found[match.start() : match.end(), builtin.OUTPUTS.index(name)] = 5
        yield index, found


def use_keywords(monkeypatch):
    monkeypatch.setattr(builtin._Language, "margins", _margins)
    monkeypatch.setattr(builtin._Language, "encoder", lambda _self: None)
