import numpy as np
import pytest

from tingxin.cohort.subjects import Recording
from tingxin.privacy.linkage import VoiceCheck, link


def voices(speakers, identity, seed, tasks=("ER", "ED")):
    """`identity` is how much of each embedding is its speaker's, against noise of 1."""
    own, rng = np.random.default_rng(0).normal(size=(speakers, 64)), np.random.default_rng(seed)
    vectors = {
        Recording(str(speaker), task): identity * own[speaker] + rng.normal(size=64)
        for speaker in range(speakers)
        for task in tasks
    }
    return {r: (vector / np.linalg.norm(vector)).astype("f") for r, vector in vectors.items()}


def test_distinct_voices_are_all_matched_and_noise_by_chance():
    originals = voices(300, 3, seed=1)
    control, converted = link(originals, originals), link(voices(300, 0, seed=2), originals)
    assert (control.match_rate(), control.equal_error()[0]) == pytest.approx((1, 0), abs=0.001)
    assert converted.match_rate() == pytest.approx(1 / 30, abs=0.02)
    assert converted.equal_error()[0] == pytest.approx(0.5, abs=0.05)


def test_a_recording_is_never_its_own_evidence():
    noise = voices(40, 0, seed=1)
    assert link(noise, noise).match_rate() < 0.15
    single = voices(40, 0, seed=1, tasks=["ER"])
    assert not link(single, single).independent.trials


def checked(speakers, before, after, usual):
    originals, converted = voices(speakers, before, seed=1), voices(speakers, after, seed=2)
    check = VoiceCheck(link(originals, originals), link(converted, originals), usual)
    return check, [check.verdict(recording) for recording in converted]


@pytest.mark.parametrize(
    ("speakers", "after", "usual", "outcome"),
    [
        (3, 3, 0.75, "failed"),
        (3, 0, 0.75, "passed"),
        (3, 0, None, "unknown"),
        (12, -1, None, "passed"),
    ],
)
def test_a_voice_matches_by_its_cosine(speakers, after, usual, outcome):
    check, verdicts = checked(speakers, 3, after, usual)
    assert {verdict.outcome for verdict in verdicts} == {outcome}
    assert check.verdict(Recording("0", "PR")).outcome == "unknown"


def test_a_faint_trace_matches_by_its_rank():
    _, verdicts = checked(60, 3, 0.1, None)
    assert {v.outcome for v in verdicts} == {"passed", "failed"}
    assert {v.reason[-16:] for v in verdicts if v.reason} == {f" {n} of 60 voices)" for n in (1, 2)}


@pytest.mark.parametrize(
    ("before", "after", "doubt"), [(3, 0.3, "the converter leaves"), (0, 0, "matches only")]
)
def test_nothing_passes_by_luck_with_a_weak_converter_or_speaker_model(before, after, doubt):
    _, verdicts = checked(40, before, after, 0.75)
    assert {verdict.outcome for verdict in verdicts} == {"failed", "unknown"}
    assert all(doubt in verdict.reason for verdict in verdicts if verdict.outcome == "unknown")


def test_a_cohort_of_some_size_sets_its_own_threshold():
    assert checked(20, 1, 0, 0.86)[0].threshold < 0.5
    assert checked(3, 1, 0, 0.86)[0].threshold == 0.86
