"""From a response's bytes to findings. No server is needed."""

import json

import pytest

from tingxin.indicators.llm.completion import parse_completion
from tingxin.indicators.llm.failure import NoReplyError
from tingxin.indicators.llm.pieces import pieces
from tingxin.indicators.llm.reply import findings_in
from tingxin.indicators.reading import Answer, Finding
from tingxin.text.spans import Span

from .mock_server import completion

TEXT = "When I'm sad I go running."
NAMES = ["self_harm", "exercise"]
GOOD = (
    '{"self_harm": {"present": false, "quotes": []},'
    ' "exercise": {"present": true, "quotes": [{"turn": 1, "text": "I go running"}]}}'
)
DRAFT = '{"self_harm": false, "exercise": false}'
EXPECTED = {"self_harm": Finding(False), "exercise": Finding(True, (Span(13, 25),))}


def findings(response, answer=None):
    (piece,) = pieces(answer or Answer("s", TEXT))
    return findings_in(parse_completion(json.dumps(response.body).encode()).content, NAMES, piece)


@pytest.mark.parametrize(
    "response",
    [
        completion(GOOD),
        completion(GOOD, finish_reason=None),
        completion(GOOD, reasoning_content=DRAFT),
        completion(GOOD, reasoning=DRAFT),
        completion(f"<think>{DRAFT}</think>{GOOD}"),
        completion(f"{DRAFT} No, wait.</think>\n{GOOD}"),
        completion(f"Here {{it}} is:\n```json\n{GOOD}\n```\nAgain: {GOOD}"),
        completion(f'{{"indicators": {GOOD}}}'),
        completion([{"type": "thinking", "thinking": DRAFT}, {"type": "text", "text": GOOD}]),
        completion(GOOD.replace("false", "0").replace("true", "1")),
        completion(GOOD.replace("false", '"No"').replace("true", '"yes"')),
        completion(GOOD.replace("[]", '[{"turn": 0, "text": ""}]')),
        completion({"Self-harm": 0, "Exercise": {"present": "true", "quotes": "i go running!"}}),
    ],
)
def test_the_form_is_read_generously(response):
    assert findings(response) == EXPECTED


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (completion(""), "empty"),
        (completion(None, reasoning_content=GOOD), "empty"),
        (completion(f"{GOOD}</think>"), "empty"),
        (completion(GOOD, finish_reason="length"), "cut off"),
        (completion(GOOD, finish_reason="insufficient_system_resource"), "cut off"),
        (completion(f"<think>Perhaps {GOOD}"), "cut off"),
        (completion(GOOD, finish_reason="content_filter"), "refused"),
        (completion(None, refusal="I can't."), "refused"),
        (completion("I cannot help with that."), "not the JSON"),
        (completion(GOOD[:-20]), "not the JSON"),
        (completion("{}"), "not the JSON"),
        (completion('{"a": ' + "[" * 5000), "not the JSON"),
        (completion(7), "not a chat completion"),
    ],
)
def test_an_unusable_reply_says_why(response, reason):
    with pytest.raises(NoReplyError, match=reason):
        findings(response)


@pytest.mark.parametrize("body", [b"", b"<html>", b"[]", b'{"choices": []}', b'{"choices": [1]}'])
def test_a_response_of_another_kind(body):
    with pytest.raises(NoReplyError, match="not a chat completion"):
        parse_completion(body)


@pytest.mark.parametrize(
    ("verdict", "reason"),
    [
        ('"other": false', "left this indicator out"),
        ('"self_harm": null', "left this indicator out"),
        ('"self_harm": {"quotes": []}', "neither"),
        ('"self_harm": {"present": null}', "neither"),
        ('"self_harm": {"present": "maybe"}', "neither"),
        ('"self_harm": {"present": 0.4}', "neither"),
        ('"self_harm": []', "neither"),
        ('"self_harm": {"present": false, "quotes": ["sad"]}', "no, yet"),
        ('"self_harm": {"present": false, "evidence": [{"words": "invented"}]}', "no, yet"),
        ('"self_harm": true', "quoted nothing"),
        ('"self_harm": {"present": true, "quotes": ["invented", "...", 3]}', "quoted nothing"),
        ('"self_harm": true, "self_harm": false', "conflicting"),
        ('"self_harm": {"present": true, "present": false}', "conflicting"),
        ('"self_harm": true} or {"self_harm": false', "conflicting"),
    ],
)
def test_one_bad_verdict_is_unknown_and_spares_the_rest(verdict, reason):
    found = findings(completion(f'{{"exercise": {{"present": 1, "quotes": ["go"]}}, {verdict}}}'))
    assert found["self_harm"].present is None
    assert reason in found["self_harm"].reason
    assert found["exercise"].present is True


def marked_quotes(dialogue, *quotes):
    """`dialogue` alternates interviewer and subject. The result has the quotes in [brackets]."""
    text, interviewer = "", []
    for index, turn in enumerate(dialogue):
        if index % 2 == 0 and turn:
            interviewer.append(Span(len(text), len(text) + len(turn)))
        text += turn
    response = completion({"self_harm": {"present": True, "quotes": quotes}})
    found = findings(response, Answer("s", text, tuple(interviewer)))["self_harm"]
    for start, end in reversed(found.quotes):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    return text if found.present else found.present


INTERVIEW = ["Yes, so, do you like school? ", "Yes. ", "Have you ever hurt yourself? ", "Yes."]


@pytest.mark.parametrize(
    "quote",
    [
        {"turn": 4, "text": "Yes."},
        {"turn": "4", "text": "yes"},
        "Have you ever hurt yourself? Yes.",
    ],
)
def test_the_right_yes_is_quoted(quote):
    expected = "Yes, so, do you like school? Yes. Have you ever hurt yourself? [Yes]."
    assert marked_quotes(INTERVIEW, quote) == expected


@pytest.mark.parametrize("quote", ["Yes.", {"turn": 1, "text": "Yes."}, {"turn": 9, "text": "Yes"}])
def test_without_a_usable_turn_each_of_the_subjects_yeses_is_shown(quote):
    expected = "Yes, so, do you like school? [Yes]. Have you ever hurt yourself? [Yes]."
    assert marked_quotes(INTERVIEW, quote) == expected


def test_the_interviewers_words_are_no_evidence():
    assert marked_quotes(INTERVIEW, {"turn": 3, "text": "hurt yourself"}) is None


def test_a_short_answer_is_not_found_inside_another():
    dialogue = ["有朋友吗？", "没有。", "有伤害过自己吗？", "没有人知道，有。"]
    assert marked_quotes(dialogue, "有") == "有朋友吗？没有。有伤害过自己吗？没有人知道，[有]。"


def test_a_quote_is_the_transcripts_own_span():
    assert (
        marked_quotes(["", "😀嗯，我會 傷害，自己。"], "我会伤害自己")
        == "😀嗯，[我會 傷害，自己]。"
    )


def test_at_most_three_found_quotes_are_kept():
    quotes = ["two", "invented", "one two", "one", "three", "four"]
    assert marked_quotes(["", "one two three four"], *quotes) == "[one] [two] [three] four"
