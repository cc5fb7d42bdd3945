import asyncio
import threading

import pytest

from tingxin.indicators.definitions import BUILT_IN, Indicator
from tingxin.indicators.llm.asking import CONCURRENT_REQUESTS
from tingxin.indicators.reading import Answer, Finding
from tingxin.runtime.cache import Cache, keys_of
from tingxin.text.spans import Span

from .mock_server import Response, completion, error, verdicts

RUNS = Answer("subject-7", "心情不好就去跑步。")
YES = completion(verdicts(exercise=["去跑步"]))
FILLER = "今天天气还可以，我在家里写作业。" * 150
SLEEP = Indicator(name="poor_sleep", title="Poor sleep", kind="strain", counts="Lying awake.")


def exercise_if_said(request):
    return YES if "去跑步" in request.said else completion(verdicts())


def test_every_indicator_gets_a_finding(serve, reader_for):
    server = serve(YES)
    (reading,) = reader_for(server).read([RUNS])
    absent = {indicator.name: Finding(False) for indicator in BUILT_IN}
    assert reading.findings == absent | {"exercise": Finding(True, (Span(5, 8),))}
    (request,) = server.chats
    assert (request.body["model"], request.format, request.said) == (
        "mock",
        "json_schema",
        RUNS.text,
    )
    assert RUNS.subject not in str(request)


def test_a_study_adds_its_own_indicator(serve, reader_for):
    server = serve(completion(verdicts(poor_sleep=["awake"])))
    reader = reader_for(server, indicators=[*BUILT_IN, SLEEP])
    assert reader.read([Answer("s", "I lie awake")])[0].findings["poor_sleep"].present
    assert SLEEP.counts in server.chats[0].body["messages"][0]["content"]
    assert reader.identity == {
        "reader": "llm",
        "model": "mock",
        "prompt": reader.identity["prompt"],
    }
    assert reader.identity != reader_for(server).identity == reader_for(serve()).identity


def test_requests_are_concurrent_and_readings_in_order(serve, reader_for):
    together = threading.Barrier(CONCURRENT_REQUESTS, timeout=30)

    def once_all_have_arrived(request):
        together.wait()
        return exercise_if_said(request)

    answers = [Answer("s", "嗯" * count + "去跑步") for count in range(2 * CONCURRENT_REQUESTS)]
    readings = reader_for(serve(once_all_have_arrived)).read(answers)
    starts = [reading.findings["exercise"].quotes[0].start for reading in readings]
    assert starts == list(range(len(answers)))


def test_no_words_need_no_request(serve, reader_for):
    server = serve()
    answers = [Answer("s", ""), Answer("s", " …。"), Answer("s", "Are you sad?", (Span(0, 11),))]
    for answer, reading in zip(answers, reader_for(server).read(answers), strict=True):
        assert set(reading.findings.values()) == {Finding(None, reason="the subject said no words")}
        assert reading.interviewer == answer.interviewer
    assert not server.chats


def test_a_broken_character_is_no_obstacle(serve, reader_for):
    (reading,) = reader_for(serve(YES)).read([Answer("s", "\ud83d去跑步")])
    assert reading.findings["exercise"].quotes == (Span(1, 4),)


@pytest.mark.parametrize("start", [0, 896, len(FILLER)])
def test_a_long_answer_is_read_whole(serve, reader_for, start):
    server = serve(exercise_if_said)
    (reading,) = reader_for(server).read([Answer("s", f"{FILLER[:start]}去跑步，{FILLER[start:]}")])
    assert reading.findings["exercise"] == Finding(True, (Span(start, start + 3),))
    assert reading.findings["self_harm"] == Finding(False)


def test_an_unread_piece_leaves_no_plain_no(serve, reader_for):
    server = serve(YES, completion(""), completion(verdicts()))
    (reading,) = reader_for(server).read([Answer("s", RUNS.text + FILLER)])
    assert reading.findings["exercise"].present is True
    assert reading.findings["self_harm"].present is None


def test_readings_are_cached_for_their_subject_without_words(serve, reader_for, tmp_path):
    server = serve(YES)
    first, second = (reader_for(server, cache=Cache(tmp_path)).read([RUNS]) for _ in range(2))
    assert first == second
    assert len(server.chats) == 1
    (key,) = keys_of(tmp_path, RUNS.subject)
    assert Cache(tmp_path).get_json(key, RUNS.subject)["exercise"] == [[5, 8]]


def test_the_cache_tells_models_definitions_and_speakers_apart(serve, reader_for):
    server, cache = serve(YES), Cache()
    reader_for(server, cache=cache).read([RUNS])
    reader_for(server, cache=cache, model="another").read([RUNS])
    reader_for(server, cache=cache, indicators=BUILT_IN[1:]).read([RUNS])
    reader_for(server, cache=cache).read([Answer(RUNS.subject, RUNS.text, (Span(0, 4),))])
    server.pages["/v1/models"] = Response({"data": [{"id": "swapped.gguf"}]})
    reader_for(server, cache=cache).read([RUNS])
    assert len(server.chats) == 5


@pytest.mark.parametrize(
    "failure", [completion(""), completion(verdicts(exercise=["invented"])), error(404)]
)
def test_an_unknown_is_asked_again(serve, reader_for, failure):
    reader = reader_for(serve(failure, YES))
    assert [reader.read([RUNS])[0].findings["exercise"].present for _ in range(2)] == [None, True]


def test_a_full_disk_is_an_ordinary_error(serve, reader_for):
    class FullCache(Cache):
        def put_json(self, *_):
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        reader_for(serve(), cache=FullCache()).read([RUNS] * 5)


def test_it_works_inside_a_notebooks_event_loop(serve, reader_for):
    async def cell():
        return reader_for(serve(YES)).read([RUNS])

    assert asyncio.run(cell())[0].findings["exercise"].present
