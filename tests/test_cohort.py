import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tingxin
from tests.cohorts import run, tone, write
from tests.recorders import encoded, wav
from tingxin.cohort.load import load_cohort, loose_cohort
from tingxin.cohort.protocol import SW1
from tingxin.cohort.split import with_split
from tingxin.cohort.subjects import Cohort, Subject

CLEAN = "id,label,gender,age\n0006,1,F,14\n0012,0,M,15\n"
ANSWERS = {"0006/ER.txt": "好", "0012/ER.txt": "好"}


def tasks(cohort):
    return {subject.id: list(subject.recordings) for subject in cohort.subjects}


@pytest.mark.parametrize(
    "pattern",
    [
        "{id}/{n}.wav",
        "{id}/{id}-{n}.wav",
        "{id}/{id}_{n}.WAV",
        "task-{n}/{id}-{n}.wav",
        "a/b/{id}-{n}.wav",
    ],
)
def test_sw1_layouts(tmp_path, pattern):
    files = {
        f"SW1-{split}/{pattern.format(id=subject, n=n)}": tone()
        for split, subject in (("train", "0001"), ("test", "0002"))
        for n in range(3)
    }
    files["SW1-train/Metadata_train.csv"] = "id,gender,age,label\n0001,F,14,1"
    files["SW1-test/Metadata_test.csv"] = "id,gender,age\n0002,M,15"
    cohort = load_cohort(write(tmp_path, files))
    assert tasks(cohort) == {"0001": ["ER", "PR", "ED"], "0002": ["ER", "PR", "ED"]}
    assert {(s.id, s.split, s.label) for s in cohort.subjects} == {
        ("0001", "train", 1),
        ("0002", "test", None),
    }
    assert not cohort.problems


def test_ids_with_hyphens_and_tasks_with_other_names(tmp_path):
    files = {"subjects.csv": "id\nA-1\nA-1-2", "A-1-free-talk.txt": "a", "A-1-2-free-talk.txt": "b"}
    assert tasks(load_cohort(write(tmp_path, files))) == {
        "A-1": ["free-talk"],
        "A-1-2": ["free-talk"],
    }


def test_a_subjects_folder_outranks_an_id_in_the_tasks_name(tmp_path):
    files = {"subjects.csv": "id\n1\n2", "1/2-b.txt": "a", "2/2-b.txt": "b"}
    first, second = load_cohort(write(tmp_path, files)).subjects
    assert [r.transcript.parent.name for r in first.recordings.values()] == ["1"]
    assert [r.transcript.parent.name for r in second.recordings.values()] == ["2"]


def test_check_names_every_problem_and_exits_1(tmp_path):
    files = {
        "subjects.csv": CLEAN + "0020,1,F,11\n",
        "0006/ER.wav": tone(2),
        "0006/._ER.wav": b"litter",
        "0006/PR.wav": b"broken",
        "0006/ED.wav": tone(1),
        "0012/ER.txt": "只有文字",
        "0012/PR.wav": tone(),
        "0012/PR.flac": tone(),
        "0012/ED.wav": tone(1),
        "0099/ER.wav": tone(),
    }
    result = run("check", write(tmp_path, files), "--json")
    found = json.loads(result.stdout)
    assert result.exit_code == 1
    assert found["subjects"][0]["recordings"]["ER"]["seconds"] == 2
    assert found["subjects"][1]["recordings"]["ER"]["seconds"] is None
    reasons = {(p["subject"], p["task"]): p["reason"] for p in found["problems"]}
    assert "cannot be read" in reasons.pop(("0006", "PR"))
    assert "more than one file" in reasons.pop(("0012", "PR"))
    assert "same audio as 0006" in reasons.pop(("0012", "ED"))
    assert "0099" in reasons.pop((None, None))
    assert set(reasons) == {("0020", "ER"), ("0020", "PR"), ("0020", "ED")}


def test_check_shows_the_dataset_statistics(tmp_path):
    files = {"subjects.csv": CLEAN, "0006/ER.wav": tone(1), "0012/ER.wav": tone(3)}
    result = run("check", write(tmp_path, files))
    rows = [line.split() for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert ["Gender", "F", "1", "0"] in rows
    assert ["Mean", "age", "14.00", "15.00"] in rows
    assert ["ER", "2", "2.0", "2.0", "1.0", "3.0"] in rows


@pytest.mark.parametrize("table", [{}, {"subjects.csv": "id\n6"}])
@pytest.mark.parametrize("name", ["ER", "ER.rec", "ER.WAV.wav", "ER.mp3"])
def test_audio_is_read_whatever_its_extension(tmp_path, table, name):
    litter = ["__MACOSX/0006/._ER.wav", "0006/Thumbs.db", "0006/ER.pkf", "0006/ER.silk", "README"]
    files = {f"录音 一/0006/{name}": wav(tone(2))} | {f"录音 一/{n}": b"litter" for n in litter}
    found = tingxin.check(write(tmp_path, files | table))
    assert [(r.subject, r.task, seconds) for r, seconds in found.seconds.items()] == [
        ("0006", "ER", 2)
    ]
    assert not found.problems


@pytest.mark.parametrize("table", [{}, {"subjects.csv": "id\n6"}])
def test_files_that_cannot_be_heard_are_named(tmp_path, table):
    whole = encoded(tmp_path / "whole.mp3", tone(4))
    files = {"0006/ER.silk": b"\2#!SILK_V3", "0006/PR.mp3": whole[:-9000], "more.zip": b"PK"}
    files |= {"0006/ED.wav": tone(), "0006/ED.rec": wav(tone())}
    found = tingxin.check(write(tmp_path / "cohort", files | table))
    reasons = {problem.task: problem.reason for problem in found.problems}
    assert "WeChat" in reasons.pop("ER")
    assert "cut off" in reasons.pop("PR")
    assert "more than one file" in reasons.pop("ED")
    assert "more.zip" in reasons.pop(None)
    assert not reasons


def test_a_table_under_another_name_is_reported(tmp_path):
    files = ANSWERS | {"名单.csv": CLEAN, "lengths.csv": "file,seconds\na,1"}
    (problem,) = load_cohort(write(tmp_path, files)).problems
    assert "名单.csv is not read: name it subjects.csv" in problem.reason
    assert [s.label for s in load_cohort(tmp_path / "名单.csv").subjects] == [1, 0]


def test_one_subjects_own_task_is_asked_of_nobody_else(tmp_path):
    files = {f"{n}/{task}.txt": "好" for n in range(10, 20) for task in ("ER", f"take{n}")}
    cohort = load_cohort(write(tmp_path, files))
    assert tasks(cohort) == {str(n): ["ER", f"take{n}"] for n in range(10, 20)}
    assert (cohort.tasks, cohort.problems) == (("ER",), ())


def test_chinese_tables_and_transcripts_need_no_utf_8_locale(tmp_path):
    write(tmp_path, ANSWERS | {"subjects.csv": "id,性别,site\n6,女,北京\n12,男,上海"})
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "tingxin", "check", tmp_path, "--json"]
    shown = subprocess.run(command, env=os.environ | plain, capture_output=True, check=True).stdout
    assert [subject["site"] for subject in json.loads(shown)["subjects"]] == ["北京", "上海"]


def test_a_protocol_with_old_mac_line_ends(tmp_path):
    files = ANSWERS | {"protocol.toml": 'languages = ["zh"]\rsynthetic = true\r'}
    assert load_cohort(write(tmp_path, files)).protocol.synthetic


def test_a_protocol_maps_other_names_to_the_papers_tasks(tmp_path):
    protocol = '[tasks.ER]\naliases = ["talk", "1"]\n[tasks.PR]\naliases = ["0"]'
    files = {"subjects.csv": "id\na\nb", "a/talk.txt": "x", "a/0.txt": "x", "b/1.txt": "x"}
    cohort = load_cohort(write(tmp_path, files | {"protocol.toml": protocol}))
    assert tasks(cohort) == {"a": ["ER", "PR"], "b": ["ER"]}
    assert cohort.protocol.task("PR").passage == SW1.task("PR").passage


def test_a_protocols_task_and_kind_in_any_letter_case(tmp_path):
    files = ANSWERS | {"protocol.toml": '[tasks.er]\nkind = "Description "'}
    task = load_cohort(write(tmp_path, files)).protocol.tasks["ER"]
    assert (task.kind, task.questions) == ("description", SW1.tasks["ER"].questions)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("languages = [“zh”]", "left double quotation mark"),
        ('languages = ["zh"，"en"]', "fullwidth comma"),
        ("synthetic =\xa0true", "no-break space"),
    ],
)
def test_punctuation_that_only_looks_right_is_named(tmp_path, line, cause):
    with pytest.raises(tingxin.TingxinError, match=f"line 1.*{cause}"):
        load_cohort(write(tmp_path, ANSWERS | {"protocol.toml": line}))


def test_a_misspelt_protocol_key_is_an_error(tmp_path):
    with pytest.raises(tingxin.TingxinError, match=r"tasks\.ER\.alias"):
        load_cohort(write(tmp_path, ANSWERS | {"protocol.toml": "[tasks.ER]\nalias = []"}))


def test_loose_recordings_are_grouped_only_when_their_names_say_so(tmp_path):
    names = [
        "a-ER.wav",
        "a-ED.wav",
        "b/ER.wav",
        "x/talk.wav",
        "y/talk.wav",
        "c.wav",
        "rec-1.wav",
        "rec-2.wav",
    ]
    write(tmp_path, dict.fromkeys(names, tone()))
    found = tasks(loose_cohort([tmp_path / name for name in names], SW1))
    assert (found.pop("a"), found.pop("b"), found.pop("c")) == (["ER", "ED"], ["ER"], ["answer"])
    assert list(found.values()) == [["answer"]] * 4


@given(
    st.lists(st.tuples(st.sampled_from([0, 1]), st.sampled_from("FM")), min_size=1),
    st.integers(0, 99),
)
def test_the_split_is_4_1_1_in_each_class_whatever_the_row_order(rows, seed):
    subjects = tuple(Subject(str(n), label, gender) for n, (label, gender) in enumerate(rows))
    split = with_split(Cohort(subjects, SW1, ()), seed).subjects
    assert split == with_split(Cohort(subjects[::-1], SW1, ()), seed).subjects[::-1]
    for label in (0, 1):
        counts = Counter(subject.split for subject in split if subject.label == label)
        assert all(abs(counts[name] - counts.total() / 6) < 1 for name in ("dev", "test"))
