import pytest

from tests.privacy.stand_ins import use_stand_in
from tests.privacy.studio import Studio


@pytest.fixture
def studio(tmp_path, checkpoints, short_pool, monkeypatch):
    use_stand_in(monkeypatch)
    return Studio(tmp_path, checkpoints, monkeypatch)
