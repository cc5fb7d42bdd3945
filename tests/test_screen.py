import json
import subprocess
import sys

import pytest

import tingxin
from tests.cohorts import lines, one_branch, run, speech, text_cohort, write
from tests.llm.mock_server import MockServer, completion, verdicts
from tingxin.workflows.hearing import CUT_OFF

FINE = {"a/ER.txt": "还好。", "a/PR.txt": "北风和太阳", "a/ED.txt": "他在笑。"}
OTHER = {name.replace("a/", "b/"): text for name, text in FINE.items()}


def screen(tmp_path, files, **settings):
    cohort = write(
        tmp_path / "cohort", {name: text for name, text in files.items() if text is not None}
    )
    return tingxin.screen(cohort, tmp_path / "out", **settings).subjects[0]


@pytest.mark.parametrize(
    ("change", "reasons"),
    [
        ({}, []),
        ({"a/ER.txt": "我去跑步"}, []),
        ({"a/PR.txt": None}, []),
        ({"a/ED.txt": "像我，我爸打我"}, ["safeguarding"]),
        ({"a/PR.txt": "读不下去，我不想活了"}, ["suicidal_ideation"]),
        ({"a/ER.txt": None}, ["ER: no recording or transcript"]),
        ({"a/ER.txt": "你是怎么处理这些情绪的？"}, ["ER: none of the subject's words were found"]),
    ],
)
def test_who_needs_review(tmp_path, change, reasons):
    subject = screen(tmp_path, FINE | OTHER | change)
    assert (subject.needs_review, subject.reasons, subject.score) == (bool(reasons), reasons, None)


def test_an_unreadable_answer_leaves_indicators_unknown(tmp_path, options):
    subject = screen(tmp_path, {"a/ER.wav": b"broken", "a/ED.txt": "我去跑步"}, options=options)
    assert subject.needs_review
    assert (subject.indicators["self_harm"].present, subject.indicators["exercise"].present) == (
        None,
        True,
    )


def test_a_recording_that_is_cut_off_needs_review(tmp_path, options):
    whole = (write(tmp_path, {"whole.wav": speech()}) / "whole.wav").read_bytes()
    assert screen(tmp_path, {"a/ER.wav": whole[:100_000]}, options=options).reasons == [
        f"ER: {CUT_OFF}"
    ]


def test_a_quote_has_its_sentence_and_its_time(tmp_path):
    said = [
        {"start": 0, "end": 2000, "text": "还好吧。"},
        {"start": 2500, "end": 6000, "text": "上个月，我划手臂了。"},
    ]
    cohort = write(tmp_path / "cohort", {"a-ER.json": json.dumps(said)})
    result = run("screen", cohort, "--out", tmp_path / "out")
    [line] = lines(tmp_path / "out" / "screening.jsonl")
    [quote] = line["indicators"]["self_harm"]["quotes"]
    assert quote["text"] == line["recordings"]["ER"]["text"][quote["start"] : quote["end"]]
    assert (quote["sentence"], quote["audio_start"], quote["audio_end"]) == (
        "上个月，我划手臂了。",
        2.5,
        6,
    )
    assert "1 of 1 subjects need review" in result.stdout
    assert "划" not in result.output


@pytest.mark.parametrize(
    ("text", "reply", "reason"),
    [
        ("我想消失", verdicts(suicidal_ideation=["想消失"]), "suicidal_ideation"),
        ("我不想活", verdicts(), "suicidal_ideation"),
        ("还好", "nonsense", "self_harm is unknown"),
    ],
)
def test_either_reader_can_ask_for_review(tmp_path, text, reply, reason):
    with MockServer(completion(reply)) as server:
        options = tingxin.Options(llm=tingxin.Endpoint(server.url, "mock"))
        assert screen(tmp_path, {"a/ER.txt": text}, options=options).reasons[0].startswith(reason)


def test_a_model_trained_on_an_llm_needs_it_and_never_names_its_address(tmp_path):
    recipe = one_branch("indicators", "forest")
    recipe, cohort = write(tmp_path, {"r.toml": recipe}) / "r.toml", text_cohort(tmp_path / "c", 8)
    model = tmp_path / "study" / "model"
    with MockServer(completion(verdicts())) as server:
        options = tingxin.Options(llm=tingxin.Endpoint(server.url, "mock"))
        tingxin.study(cohort, model.parent, recipe=recipe, options=options)
        assert screen(tmp_path, FINE, model=model, options=options).score is not None
    assert not any(b"127.0.0.1" in path.read_bytes() for path in model.iterdir())
    with pytest.raises(tingxin.TingxinError, match="--llm-url"):
        screen(tmp_path, FINE, model=model)
    with MockServer(completion("nonsense")) as server:
        options = tingxin.Options(llm=tingxin.Endpoint(server.url, "mock"))
        assert screen(tmp_path, FINE, model=model, options=options).score is None


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], ["numpy", "pydantic"]), (["check", "."], ["torch", "transformers", "sklearn"])],
)
def test_light_commands_import_nothing_heavy(tmp_path, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "tingxin", *arguments]
    result = subprocess.run(command, cwd=text_cohort(tmp_path), capture_output=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    assert "click" in imported
    assert not imported & set(unwanted)
