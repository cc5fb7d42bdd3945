from pathlib import Path

import pytest
from hypothesis import settings

import tingxin
from tests import tiny
from tests.cohorts import DEMO
from tests.keywords import use_keywords
from tingxin.privacy import retrieval

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def keyword_tagger(request, monkeypatch):
    """Only tests marked `weights` or `system` run the real reader's network."""
    if not any(map(request.node.get_closest_marker, ("weights", "system"))):
        use_keywords(monkeypatch)


@pytest.fixture
def short_pool(monkeypatch, tmp_path_factory):
    """Seconds of voice for the converter, analysed into a folder of the tests' own."""
    monkeypatch.setattr(retrieval, "POOL", [DEMO / "18" / "ED.opus"])
    assets = tmp_path_factory.getbasetemp() / "assets"
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: assets)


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
