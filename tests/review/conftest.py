import csv
import io
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.review.screenings import screen
from tingxin.review.app import create_app
from tingxin.review.folder import Folder

TOKEN = "the-token"
ORIGIN = "http://127.0.0.1:8000"


class Client:
    """Does what the pages do, with no server or browser."""

    def __init__(self, out):
        self.folder = Folder(out)
        self.app = create_app(self.folder, TOKEN, 8000)

    def get(self, path="/", headers=None, method="GET", json=None, **query):
        return self.app.test_client().open(
            path,
            ORIGIN,
            method=method,
            query_string={"token": TOKEN, **query},
            headers=headers,
            json=json,
        )

    def fingerprint(self, subject):
        return re.search(r'data-fingerprint="(\w+)"', self.get("/subject", id=subject).text)[1]

    def save(self, subject, kind, reviewer="Li", fingerprint=None, **change):
        body = {
            "subject": subject,
            "reviewer": reviewer,
            "fingerprint": fingerprint or self.fingerprint(subject),
            "change": {"kind": kind, **change},
        }
        return self.get("/decisions", method="POST", json=body)

    def queue(self, **filters):
        return re.findall(r'<th scope="row"><a href="[^"]*">([^<]*)', self.get(**filters).text)

    def table(self, name, **query):
        text = self.get(f"/export/{name}.csv", **query).data.decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.fixture(scope="session")
def screened(tmp_path_factory):
    return screen(tmp_path_factory.mktemp("review") / "out").path


@pytest.fixture
def out(screened, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    shutil.copy(screened, folder)
    return folder


@pytest.fixture
def client(out):
    return Client(out)


@contextmanager
def serving(out, *options, python=()):
    """The real command. Yields its address; what it logs is in `log.txt` beside the folder."""
    command = [sys.executable, *python, "-m", "tingxin", "review", out, "--no-browser", *options]
    with (
        out.with_name("log.txt").open("w", encoding="utf-8") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
