import socket
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.cohorts import lines, run
from tests.review.conftest import ORIGIN, TOKEN, serving
from tests.review.screenings import rewrite


@pytest.mark.parametrize("token", [None, "", "wrong", "令牌"])
def test_every_route_needs_the_token(client, token):
    for rule in client.app.url_map.iter_rules():
        path = rule.rule.replace("<path:filename>", "review.css").replace("<name>", "history.csv")
        for method in rule.methods:
            response = client.get(path, method=method, token=token, id="told", task="ER")
            assert (response.status_code, TOKEN in response.text) == (403, False), path


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": ORIGIN}, 200),
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "example.invalid:8000"}, 403),
        ({"Host": "127.0.0.1:8001"}, 403),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_must_be_ours(client, headers, status):
    response = client.get(headers=headers)
    assert response.status_code == status
    assert response.headers["Referrer-Policy"] == "no-referrer"
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "Set-Cookie" not in response.headers


def test_the_command_serves_the_queue_lightly_and_never_logs_its_token(out):
    fetch = build_opener(ProxyHandler({})).open
    with serving(out, "--contact", "Dr Wang", python=["-X", "importtime"]) as address:
        assert address.startswith("http://127.0.0.1:")
        assert b"Who to listen to first" in fetch(address).read()
        assert b"Dr Wang" in fetch(address.replace("/?", "/subject?id=told&")).read()
        assert fetch(address.replace("/?", "/audio?id=told&task=ER&")).read(4) == b"RIFF"
        (out / "screening.jsonl").write_text("damaged", encoding="utf-8")
        with pytest.raises(HTTPError, match="503"):
            fetch(address)
    log = out.with_name("log.txt").read_text(encoding="utf-8")
    assert "screening.jsonl, line 1" in log
    assert address.partition("token=")[2] not in log
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "flask" in imported
    assert not imported & {"torch", "sklearn", "transformers"}


def test_bad_input_stops_the_command_with_a_message(out, tmp_path):
    def refusal(*arguments):
        result = run("review", *arguments, "--no-browser")
        assert result.exit_code == 2
        return result.stderr

    assert "has no screening.jsonl" in refusal(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot be used" in refusal(out, "--port", taken.getsockname()[1])
    rewrite(out, lines(out / "screening.jsonl") * 2)
    assert "'calm' twice" in refusal(out)
