"""Keyword lists in place of the Validator's two networks. The rules for identifiers stay real.

An answer is off topic if it has a word of OFF_TOPIC, and on topic otherwise. A reading is still
compared with its passage.
"""

import re
from pathlib import Path

import numpy as np

from tingxin.privacy import relevance
from tingxin.privacy.identifiers import exposure
from tingxin.privacy.identifiers.found import Identifier
from tingxin.runtime.checkpoints import Checkpoint
from tingxin.text.spans import Span

OFF_TOPIC = "红烧肉|食堂|下雨|球赛|恐龙|pizza|minecraft|dinosaur"
NAMES = "priya|oliver"


def _embed(texts):
    off_topic = [bool(re.search(OFF_TOPIC, text, re.IGNORECASE)) for text in texts]
    return np.eye(2, dtype=np.float32)[np.array(off_topic, int)]


def _names(text):
    return [Identifier("name", Span(*m.span())) for m in re.finditer(NAMES, text, re.IGNORECASE)]


def use_stand_in(monkeypatch):
    for module in (relevance, exposure):
        monkeypatch.setattr(
            module, "fetch", lambda _, name, _revision: Checkpoint(name, "stand-in", Path())
        )
    monkeypatch.setattr(relevance, "load_embedder", lambda *_: _embed)
    monkeypatch.setattr(exposure, "load_entity_finder", lambda *_: _names_in_each)


def _names_in_each(texts):
    return [list(_names(text)) for text in texts]
