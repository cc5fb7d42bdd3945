from itertools import pairwise

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.cohorts import speech, tone
from tingxin.audio.speech import FRAME, Speech, detect_speech
from tingxin.audio.windows import SHIFT, WINDOW, Window, cut_out, windows


@given(st.integers(1, 10 * WINDOW) | st.sampled_from([WINDOW, WINDOW + 1, WINDOW + SHIFT]))
def test_windows_cover_the_tail_and_none_is_redundant(length):
    found = windows(length)
    assert [window.start for window in found] == [SHIFT * n for n in range(len(found))]
    assert found[-1].end == length
    assert all(a.length == WINDOW and b.end > a.end for a, b in pairwise(found))


def test_cutting_out():
    samples = np.arange(5000, dtype="f")
    assert cut_out(samples, [Window(0, 1000), Window(4000, 9000)]).tolist() == list(
        range(1000, 4000)
    )
    assert len(cut_out(samples, [Window(0, 5000)])) == 1600


@given(st.lists(st.tuples(st.integers(5, 1500), st.integers(0, 300)), max_size=8))
def test_chunks_hold_all_speech_once(runs):
    talking = np.array([on for talk, pause in runs for on in [1] * talk + [0] * pause], "f")
    found = Speech(talking, np.zeros_like(talking)).chunks(Window(0, len(talking) * FRAME))
    covered = np.zeros(len(talking))
    for chunk in found:
        covered[chunk.start // FRAME : chunk.end // FRAME] += 1
    assert all(0 < chunk.length <= WINDOW for chunk in found)
    assert all(a.end <= b.start for a, b in pairwise(found))
    assert (covered[talking == 1] >= 1).all()


def test_a_cut_falls_in_a_pause():
    talking = np.ones(1500, "f")
    talking[700:715] = 0
    first, second = Speech(talking, np.zeros(1500, "f")).chunks(Window(0, 1500 * FRAME))
    assert first.end == second.start
    assert 700 < first.end / FRAME < 715


def test_speech_is_found_even_when_very_quiet_and_noise_is_not():
    threads = torch.get_num_threads()
    noise = np.random.default_rng(0).normal(0, 0.05, 80_000).astype("f")
    heard = [
        detect_speech(samples).heard_in(Window(0, len(samples)))
        for samples in (speech(), speech() / 500, noise, noise * 0, tone(5))
    ]
    assert heard == [True, True, False, False, False]
    assert torch.get_num_threads() == threads
