"""Everything round the tagger, which is a keyword list here. See also test_real_weights.py."""

import json

import pytest

import tingxin
from tests.cohorts import run, write
from tingxin.cohort.protocol import SW1
from tingxin.indicators.interviewer import as_answer
from tingxin.text.spans import without
from tingxin.text.transcript import Segment, Transcript
from training.examples import read_corpus


def read(text):
    return tingxin.read_indicators({"a": text})[0].as_json()["indicators"]


def subjects_words(text, questions=SW1.questions):
    answer = as_answer("a", Transcript((Segment(None, None, text),)), questions)
    return without(text, answer.interviewer).lstrip("？? ")


def test_a_quote_is_the_clause_that_fired_with_offsets_in_the_text_as_given():
    text = "😀 那天吵架以後，我就不想活了。後來去跑步"
    found = read(text)
    [quote] = found["suicidal_ideation"]["quotes"]
    assert quote["text"] == text[quote["start"] : quote["end"]] == "我就不想活了"
    assert (len(found), found["self_harm"]) == (7, {"present": False, "quotes": []})


def test_unpunctuated_speech_is_quoted_only_round_the_evidence():
    [quote] = read("天" * 60 + "我就不想活了" + "地" * 60)["suicidal_ideation"]["quotes"]
    assert quote["text"] == "天我就不想活了地地"


@pytest.mark.parametrize("text", ["", " 。", "Я больше не хочу жить"])
def test_text_that_cannot_be_read_is_unknown_not_no(text):
    assert all(found["present"] is None and found["reason"] for found in read(text).values())


@pytest.mark.parametrize(
    ("text", "own"),
    [
        (
            "访谈者：你还好吗？\n受访者：不好。\n很不好。\n访谈者：然后呢？\n受访者：没了",
            "不好。\n很不好。 没了",
        ),
        ("Interviewer: Are you well? Child: No.", "No."),
        ("Interviewer: Are you well? No, I cut myself.", "No, I cut myself."),
        ("你有没有经力过情绪极度痛苦的时刻有的我很难受", "有的我很难受"),
        ("Have you ever hurt yourself? No.", "No."),
        ("我去看病了。医生：按时吃药。可我不想活了", "我去看病了。 可我不想活了"),
        ("你有没有想过不想活？没有。", "没有。"),
    ],
)
def test_the_interviewers_words_are_left_out(text, own):
    assert subjects_words(text) == own


@pytest.mark.parametrize(
    "text",
    [
        "我有伤害过自己",
        "你有没有觉得我不想活很傻？",
        "我妈问：你怎么了？我说不想活",
        "I have hurt myself",
    ],
)
def test_the_childs_words_are_never_taken_for_a_question(text):
    assert subjects_words(text, ["你有伤害过自己", "Have you hurt yourself?"]) == text


def test_evidence_in_the_interviewers_turn_does_not_count():
    assert read("问：有人不想活，你呢？\n答：我没有。")["suicidal_ideation"]["present"] is False


def test_the_command_keeps_order_and_ids(tmp_path):
    texts = '{"id": 7, "text": "跑步"}\n\n{"id": "007", "text": "他打我", "more": 1}\n'
    result = run("indicators", write(tmp_path, {"a.jsonl": texts.encode("gbk")}) / "a.jsonl")
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["id"], second["id"]) == (7, "007")
    assert second["indicators"]["safeguarding"]["present"]


def test_a_malformed_line_is_named(tmp_path):
    result = run(
        "indicators", write(tmp_path, {"a.jsonl": '{"id": 1, "text": ""}\n{"id": 2}'}) / "a.jsonl"
    )
    assert (result.exit_code, result.stdout) == (2, "")
    assert "line 2: text" in result.stderr


def test_scoring_counts_an_unknown_as_wrong(tmp_path):
    cases = [("划手臂", 1), ("弄伤自己", 1), ("", 1), ("很好", 0), ("", 0), ("划手臂", None)]
    rows = [json.dumps({"id": 1, "text": t, "labels": {"self_harm": y}}) for t, y in cases]
    path = write(tmp_path, {"a.jsonl": "\n".join(rows)}) / "a.jsonl"
    row = tingxin.score_indicators(path)["indicators"]["self_harm"]
    assert (row["positives"], row["negatives"], row["unknown"]) == (3, 2, 2)
    assert (row["sensitivity"]["value"], row["specificity"]["value"]) == (1 / 3, 1 / 2)
    assert "0.33 (" in run("score-indicators", path).stdout


def test_the_corpus_is_well_formed():
    examples = list(read_corpus())
    assert len(examples) > 10_000
    assert 0.08 < sum(example.held_out for example in examples) / len(examples) < 0.12
