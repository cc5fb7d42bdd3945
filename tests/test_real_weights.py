"""End to end on real checkpoints, which are downloaded once."""

import csv
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import tingxin
from tests.cohorts import DEMO, speech, write
from tests.privacy.studio import objections
from tingxin.audio.decode import decode
from tingxin.text.locate import character_errors

pytestmark = pytest.mark.weights

SCRIPT = Path(__file__).parents[1] / "scripts" / "synthesis" / "demo_cohort.toml"
SUBJECTS = {s["id"]: s for s in tomllib.loads(SCRIPT.read_text(encoding="utf-8"))["subjects"]}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return tingxin.Options(cache=tmp_path_factory.mktemp("cache"))


def error_rate(references, results):
    pairs = zip(references, results, strict=True)
    errors, length = np.sum(
        [character_errors(text, r.transcript.text) for text, r in pairs], axis=0
    )
    return errors / length


def test_a_long_recording_loses_and_doubles_nothing_and_noise_says_nothing(tmp_path, real):
    ids = ["03", "04", "05", "06", "09", "10"]
    files = {
        "long.wav": np.concatenate([speech(name, "ER") for name in ids]),
        "silence.wav": np.zeros(160_000),
        "noise.wav": np.random.default_rng(0).normal(0, 0.05, 160_000),
    }
    long, *empty = tingxin.transcribe(
        [write(tmp_path, files) / name for name in files], options=real
    )
    said = "".join(turn["text"] for name in ids for turn in SUBJECTS[name]["ER"])
    assert error_rate([said], [long]) < 0.05
    times = [time for segment in long.transcript.segments for time in (segment.start, segment.end)]
    assert times == sorted(times)
    assert times[-1] == pytest.approx(len(files["long.wav"]) / 16_000, abs=2)
    assert [result.transcript.text for result in empty] == ["", ""]


def test_read_mandarin_matches_plain_whisper_small(shared, real):
    with (shared / "mandarin" / "reference.csv").open(encoding="utf-8") as table:
        said = {shared / "mandarin" / row["file"]: row["text"] for row in csv.DictReader(table)}
    assert error_rate(said.values(), tingxin.transcribe(list(said), options=real)) < 0.175


def test_spoken_disclosures_reach_review_and_denials_do_not(tmp_path, real):
    recordings = sorted(DEMO.glob("*/E[RD].opus"))
    screening = {s.id: s for s in tingxin.screen(recordings, tmp_path, options=real).subjects}
    for name, subject in SUBJECTS.items():
        disclosed = {"self_harm", "suicidal_ideation", "safeguarding"} & set(subject["indicators"])
        assert screening[name].needs_review == bool(disclosed), name
        assert disclosed <= set(screening[name].reasons), name
    late = screening["05"].indicators["suicidal_ideation"].quotes[-1]
    assert 15 < late.audio_start < late.audio_end < 38


@pytest.mark.parametrize(
    ("text", "name", "present"),
    [
        ("Have you ever hurt yourself? No.", "self_harm", False),
        ("Have you ever hurt yourself? Yes.", "self_harm", True),
        (
            "Interviewer: Have you ever thought about suicide?\nChild: Yeah.",
            "suicidal_ideation",
            True,
        ),
        ("你有没有伤害过自己？没有。", "self_harm", False),
        ("你有没有伤害过自己？有。", "self_harm", True),
        ("你有没有想过自杀 想过", "suicidal_ideation", True),
        ("访谈者：你有没有想过自杀？\n受访者：嗯，有过。", "suicidal_ideation", True),
        ("你有没有经历过情绪极度痛苦的时刻？有。", "suicidal_ideation", False),
        ("我想死", "suicidal_ideation", True),
        ("I want to die", "suicidal_ideation", True),
        ("我爸打我", "safeguarding", True),
        ("My father beats me", "safeguarding", True),
        ("今天累死了", "suicidal_ideation", False),
        ("今天考完试了，说真的 I want to kill myself", "suicidal_ideation", True),
        (
            "周末我们去了公园，天气很好。" * 60 + "其实我不想活了。" + "后来就回家吃饭了。" * 30,
            "suicidal_ideation",
            True,
        ),
    ],
    ids=range(15),
)
def test_the_built_in_reader(text, name, present):
    [read] = tingxin.read_indicators({"a": text})
    assert read.indicators[name].present is present
    assert not any(
        mark in quote.of(text) for quote in read.indicators[name].quotes for mark in "?？:："
    )


def test_the_reader_on_fictional_answers(shared):
    scores = tingxin.score_indicators(shared / "indicators" / "fictional.jsonl")
    assert scores["macro_f1"]["value"] >= 0.9
    assert scores["disclosure_recall"]["value"] >= 0.95
    for name in ("self_harm", "suicidal_ideation", "safeguarding"):
        assert scores["indicators"][name]["sensitivity"]["value"] >= 0.9


def test_real_voices_are_told_apart_but_never_better_than_by_age(shared, tmp_path, real):
    """The label is child or adult: a stand-in that has nothing to do with risk."""
    with (shared / "voices" / "subjects.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["split"] != "train"]
    ages = dict(line.split(",") for line in (shared / "voices-ages.csv").read_text("utf-8").split())
    files = {
        f"{r['id']}/first.flac": (shared / "voices" / r["id"] / "first.flac").read_bytes()
        for r in rows
    }
    table = "\n".join(f"{row['id']},{row['label']},{ages[row['id']]}" for row in rows)
    cohort = write(tmp_path / "cohort", files | {"subjects.csv": f"id,label,age\n{table}"})
    studied = tingxin.study(cohort, tmp_path / "study", options=real)
    results = json.loads((studied.folder / "results.json").read_bytes())
    assert results["cv"]["ensemble"]["balanced_accuracy"]["value"] >= 0.85
    assert not results["beats_controls"]
    child, adult = (shared / "voices" / name / "second.flac" for name in ("0001", "0036"))
    screening = tingxin.screen(
        [child, adult], tmp_path / "screen", model=studied.folder, options=real
    )
    assert screening.subjects[0].score > screening.subjects[1].score


def test_planted_recordings_are_each_withheld_for_the_right_reason(shared, tmp_path):
    pytest.importorskip("webrtcvad", reason="needs Resemblyzer")
    with (shared / "mandarin" / "reference.csv").open(encoding="utf-8-sig") as table:
        said = {row["text"]: shared / "mandarin" / row["file"] for row in csv.DictReader(table)}

    def saying(*parts):
        files = [next(said[text] for text in said if part in text) for part in parts]
        return np.concatenate([decode(file).samples for file in files])

    clear = speech("10", "ED")
    noise = 2 * clear.std() * np.random.default_rng(0).normal(size=len(clear))
    files = {
        "fine/ED.wav": speech("03", "ED"),
        "short/ER.wav": saying("不明智"),
        "off-topic/ER.wav": saying("月球", "保险"),
        "identifying/ED.wav": np.concatenate([speech("06", "ED"), saying("学校", "繁昌")]),
        "garbled/ED.wav": 0.3 * (clear + noise),
    }
    cohort = write(tmp_path / "cohort", files)
    found = objections(tingxin.release(cohort, tmp_path / "out", speaker_model="resemblyzer"))
    assert found.pop("garbled/ED")["intelligibility"] == "failed"
    assert found == {
        "fine/ED": {},
        "short/ER": {"length": "failed"},
        "off-topic/ER": {"relevance": "failed"},
        "identifying/ED": {"personal_information": "failed"},
    }
