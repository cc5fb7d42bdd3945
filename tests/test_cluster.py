"""A real Dask cluster of two worker processes on loopback."""

import os
import signal

import numpy as np
import pytest

import tingxin
from tests.cohorts import speech, write
from tingxin.runtime.cache import Cache

pytestmark = pytest.mark.system


def test_a_cluster_gives_a_local_runs_results_though_a_worker_dies(
    tmp_path, checkpoints, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    files = {f"{n:02}/ER.wav": speech(f"{n % 18 + 1:02}")[: 20_000 + 500 * n] for n in range(64)}
    cohort = write(tmp_path / "cohort", files | {"64/ER.wav": b"broken"})
    local = tingxin.extract(
        cohort, tmp_path / "local", options=tingxin.Options(checkpoints=checkpoints)
    )
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        doomed, put = list(client.run(os.getpid).values())[:1], Cache.put_json

        def put_then_kill(*arguments):
            put(*arguments)
            if doomed:
                os.kill(doomed.pop(), signal.SIGKILL)

        monkeypatch.setattr(Cache, "put_json", put_then_kill)
        options = tingxin.Options(checkpoints=checkpoints, scheduler=cluster.scheduler_address)
        spread = tingxin.extract(cohort, tmp_path / "spread", options=options)
    assert not doomed
    assert (spread.transcripts, spread.problems) == (local.transcripts, local.problems)
    for role, path in local.features.items():
        here, there = np.load(path), np.load(spread.features[role])
        assert here["id"].tolist() == there["id"].tolist()
        assert there["embedding"] == pytest.approx(here["embedding"], abs=1e-3)
