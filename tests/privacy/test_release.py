import json
import sys
from dataclasses import replace

import numpy as np
import pytest

import tingxin
from tests.cohorts import lines, run, speech, write
from tests.privacy.studio import ANSWER, all_bytes, objections
from tingxin.audio.decode import decode
from tingxin.cohort.load import load_cohort
from tingxin.privacy.retrieval import RetrievalConverter
from tingxin.review.folder import Folder

PHONE = ANSWER + "，我的电话是幺三八零零幺三八零零零"


def shared_files(studio):
    return sorted(path.relative_to(studio.share).as_posix() for path in studio.share.glob("*/*"))


def ids(studio):
    return json.loads((studio.private / "ids.json").read_text(encoding="utf-8"))


def test_each_planted_fault_is_withheld_for_its_own_reason(studio):
    studio.record("fine").record("short", said="没有").record("phone", said=PHONE)
    studio.record("lunch", said="今天中午食堂的红烧肉特别好吃，我一口气吃了两大碗米饭还想再要")
    studio.record("garbled", after="新青布号的石猴").record("same", keeps_voice=True)
    studio.record("unheard", gap="speech at 3 s was not recognised")
    result = studio.release()
    assert objections(result) == {
        "fine/ER": {},
        "short/ER": {"length": "failed"},
        "phone/ER": {"personal_information": "failed"},
        "lunch/ER": {"relevance": "failed"},
        "garbled/ER": {"intelligibility": "failed"},
        "same/ER": {"voice": "failed"},
        "unheard/ER": {"hearing": "unknown"},
    }
    assert shared_files(studio) == [f"{ids(studio)['fine']}/ER.wav"]
    table = (studio.private / "recordings.csv").read_text(encoding="utf-8")
    assert all(problem.reason in table for one in result.recordings for problem in one.problems)


def test_what_cannot_be_checked_is_withheld(studio):
    studio.record("fine").record("broken").record("silent").record("typed").record("twin")
    (studio.cohort / "typed" / "ER.wav").unlink()
    copy = (studio.cohort / "twin" / "ER.wav").read_bytes()
    studio.record("copy")
    write(
        studio.cohort,
        {
            "broken/ER.wav": b"not audio",
            "silent/ER.wav": np.zeros(16_000, "f"),
            "typed/ER.txt": ANSWER,
            "copy/ER.wav": copy,
        },
    )
    found = objections(studio.release())
    assert found.pop("fine/ER") == {}
    assert [stages["hearing"] for stages in found.values()] == ["unknown"] * 5
    assert len(shared_files(studio)) == 1


@pytest.mark.parametrize(("said", "stage"), [(PHONE, "personal_information"), ("没有", "length")])
def test_a_transcript_does_not_vouch_for_its_audio(studio, said, stage):
    studio.record("a", said=said)
    write(studio.cohort, {"a/ER.txt": ANSWER})
    [problem] = studio.release().recordings[0].problems
    assert problem.reason.startswith(f"{stage}: in the audio")


def test_the_share_points_back_to_nobody_and_is_a_cohort(studio):
    names = [f"pupil{number}" for number in range(6)]
    for name in names:
        studio.record(name)
    studio.record("pupil0", "张三补录")
    write(studio.cohort, {"protocol.toml": '[tasks.ER]\nquestions = ["最近\\"还好\\"吗？"]'})
    studio.release()
    everything = all_bytes(studio.share)
    for secret in ("pupil", "Leeds", "张三", ANSWER[:6], str(studio.cohort)):
        assert secret.encode() not in everything
    assert len({path.stat().st_mtime for path in studio.share.rglob("*")}) == 1
    assert sorted(path.name for path in studio.out.glob("[!.]*")) == ["private", "share"]

    shared = load_cohort(studio.share)
    assert not shared.problems
    assert shared.protocol.tasks["ER"].questions == ('最近"还好"吗？',)
    assert [subject.id for subject in shared.subjects] == sorted(ids(studio).values())
    by_id = {subject.id: subject for subject in shared.subjects}
    for original in load_cohort(studio.cohort).subjects:
        copy = by_id[ids(studio)[original.id]]
        assert (copy.label, copy.gender) == (original.label, original.gender)
        assert (copy.age, copy.site, copy.age_band) == (None, None, original.age_band)
        before, after = (decode(s.recordings["ER"].audio).samples for s in (original, copy))
        assert copy.recordings["ER"].audio.stat().st_size == 44 + 2 * len(before)  # no metadata
        assert abs(np.corrcoef(before, after)[0, 1]) < 0.3
    studied = tingxin.study(studio.share, studio.out.with_name("study"), options=studio.options)
    assert studied.results["cv"]["ensemble"]["subjects"] == 6


def test_a_disclosure_reaches_a_person_though_its_recording_is_withheld(studio, checkpoints):
    studio.record("a", said="我不想活了").record("b")
    bindings = [f"--checkpoint={role}={name}" for role, name in checkpoints.items()]
    result = run("release", studio.cohort, "--out", studio.out, *bindings)
    assert result.exit_code == 0
    assert "1 of 2 recordings" in result.stdout
    assert "1 of 2 subjects need review" in result.stdout
    assert "不想活" not in result.output
    assert lines(studio.private / "screening.jsonl")[0]["reasons"] == ["suicidal_ideation"]
    assert list(Folder(studio.out).screening.current().cases) == ["a", "b"]


def test_a_second_run_converts_nothing_and_the_stewards_word_lasts(studio, monkeypatch):
    studio.record("a").record("a", "ED").record("b")
    studio.release()
    first = ids(studio)
    monkeypatch.setattr(RetrievalConverter, "__call__", lambda *_: pytest.fail("converted again"))
    (studio.share / "LICENCE").write_text("the study's own", encoding="utf-8")
    studio.release(withhold=["a/ED", "b"])
    assert objections(studio.release())["b/ER"] == {"steward": "failed"}
    assert (ids(studio), shared_files(studio)) == (first, [f"{first['a']}/ER.wav"])
    assert first["b"].encode() not in all_bytes(studio.share)
    assert (studio.share / "LICENCE").exists()
    with pytest.raises(tingxin.TingxinError, match="Cannot withhold 'a/XX'"):
        studio.release(withhold=["a/XX"])


def test_the_report_has_the_proof_the_exclusions_and_inert_words(studio):
    for name in ("a", "b", "c"):
        studio.record(name, said=ANSWER + "<script>").record(name, "ED", said="嗯")
    results = studio.release().results
    control, traced, _ = (rates["match_rate"]["value"] for rates in results["linkage"].values())
    assert control == 1
    assert traced < 1
    assert results["character_errors"]["all_between"]["rate"]["value"] == 0
    page = (studio.private / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/svg+xml") == 2
    assert f"{ANSWER}&lt;script&gt;" in page
    assert '"row">Gender F</th><td>2</td><td>0</td><td>4</td><td>2</td>' in page
    assert "Label 1" in page
    assert "Age 10 to 12" in page


def test_a_failing_converter_shares_nothing(studio):
    settings = studio.cohort.with_name("rvc.toml")
    command = [sys.executable, "-c", "raise SystemExit('no voice model')", "{input}", "{output}"]
    settings.write_text(f"command = {json.dumps(command)}", encoding="utf-8")
    [problem] = studio.record("a").release(converter=settings).recordings[0].problems
    assert problem.reason.endswith("(exit status 1): no voice model")
    assert shared_files(studio) == []


def test_release_stops_at_the_start_without_a_speaker_model(tmp_path, checkpoints):
    cohort = write(tmp_path / "cohort", {"a/ER.wav": speech(), "empty/README": ""})
    options = tingxin.Options(checkpoints=checkpoints)
    for model in (cohort / "empty", checkpoints["wav2vec2"]):
        with pytest.raises(tingxin.TingxinError, match=r"speaker model|lacks"):
            tingxin.release(cohort, tmp_path / "out", speaker_model=model, options=options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("part", ["share", "private"])
def test_somebody_elses_folder_is_left_alone(studio, part):
    write(studio.out / part, {"subjects.csv": "precious"})
    with pytest.raises(tingxin.TingxinError, match="no release here made"):
        studio.record("a").release()
    assert all_bytes(studio.out / part) == b"subjects.csvprecious"


def test_validate_runs_the_first_three_stages_on_transcripts_alone(studio):
    cohort = write(studio.cohort, {"a-ER.txt": ANSWER, "b-ER.txt": "我不想活", "c-ER.txt": PHONE})
    result = tingxin.validate(cohort, studio.out, options=replace(studio.options, checkpoints={}))
    assert objections(result) == {
        "a/ER": {},
        "b/ER": {"length": "failed"},
        "c/ER": {"personal_information": "failed"},
    }
    written = lines(studio.out / "validation.jsonl")
    assert [line["passed"] for line in written] == [True, False, False]
    assert written[2]["checks"][-1]["quotes"] == ["幺三八零零幺三八零零零"]
    assert [subject.needs_review for subject in result.screening] == [False, True, False]


def test_a_site_in_file_names_is_not_shared(studio):
    for subject, site in zip("abcd", ["Haidian", "Haidian", "Haidian", "Chaoyang"], strict=True):
        studio.record(subject, f"{site}_talk").record(subject, "Leeds").record(subject, "story")
    studio.release()
    names = {name.partition("/")[2] for name in shared_files(studio)}
    assert names == {"story.wav", "unnamed1.wav", "unnamed2.wav"}


def test_the_stewards_word_outlasts_a_tasks_name(studio):
    studio.record("a", "coping").record("b", "coping").release(withhold=["a/coping"])
    write(studio.cohort, {"protocol.toml": '[tasks.ER]\naliases = ["coping"]'})
    assert objections(studio.release()) == {"a/ER": {"steward": "failed"}, "b/ER": {}}


def test_a_release_inside_the_cohort_never_joins_it(studio):
    studio.out = write(studio.record("a").cohort / "out", {"notes.pdf": ""})
    studio.release()
    assert [subject.id for subject in load_cohort(studio.cohort).subjects] == ["a"]
