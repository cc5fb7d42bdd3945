import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import tingxin
from tests import tiny
from tingxin.indicators import builtin

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

KEYWORDS = {
    "self_harm": "划手臂|cut myself",
    "suicidal_ideation": "不想活",
    "safeguarding": "打我",
    "exercise": "跑步",
}


@pytest.fixture(autouse=True)
def keyword_tagger(request, monkeypatch):
    """Only tests marked `weights` or `system` run the real reader's network."""
    if request.node.get_closest_marker("weights") or request.node.get_closest_marker("system"):
        return

    def margins(_self, answers, _cache):
        for index, answer in answers.items():
            found = np.full((len(answer.text), len(builtin.OUTPUTS)), -5, np.float32)
            for name, pattern in KEYWORDS.items():
                for match in re.finditer(pattern, answer.text):
                    found[match.start() : match.end(), builtin.OUTPUTS.index(name)] = 5
            yield index, found

    monkeypatch.setattr(builtin._Language, "margins", margins)
    monkeypatch.setattr(builtin._Language, "encoder", lambda _self: None)


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """Tiny, randomly initialised networks of the paper's architectures, by role."""
    return tiny.save_all(tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(scope="session")
def options(checkpoints, tmp_path_factory):
    return tingxin.Options(checkpoints=checkpoints, cache=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """Development data that is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("there is no ../shared/data")
    return folder
