"""The product as a user gets it."""

import ast
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

from tests.cohorts import lines, speech, write
from tingxin.errors import EXTRAS, MissingExtraError, install_command
from tingxin.indicators.builtin import BuiltInReader
from tingxin.runtime.cache import Cache

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
BARE_LOCALE = {
    "LC_ALL": "C",
    "PYTHONUTF8": "0",
    "PYTHONCOERCECLOCALE": "0",
    "PYTHONWARNDEFAULTENCODING": "1",
}


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def in_bare_locale(command, folder, encoding):
    environment = os.environ | BARE_LOCALE | {"PYTHONIOENCODING": encoding}
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    errors = ended.stderr.decode(errors="replace")
    assert ended.returncode in (0, 1), errors
    assert not re.search(r"Traceback|[/\\]tingxin[/\\](?!.*site-packages).*EncodingWarning", errors)
    return ended


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "-w", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.system
def test_the_wheel_holds_every_data_file(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    files = (path for path in (ROOT / "src" / "tingxin").rglob("*.*") if path.suffix != ".pyc")
    assert {path.relative_to(ROOT / "src").as_posix() for path in files} <= packed


@pytest.mark.system
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_demo_offline(source, wheel, options, tmp_path):
    """It borrows this environment's libraries, and has tiny encoders but the real reader."""
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a clone")
    BuiltInReader(Cache()).fetch()
    venv.create(home := tmp_path / "环境")
    scripts, packages = (
        Path(sysconfig.get_path(name, "venv", {"base": home})) for name in ("scripts", "purelib")
    )
    what = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    pip("--python", home, "install", "--no-deps", what)
    watch = (ROOT / "tests" / "faults" / "loopback.py").read_text(encoding="utf-8")
    start = "import loopback; loopback.allow_only_loopback('connections.txt')"
    write(packages, {"loopback.py": watch, "x.pth": f"{sysconfig.get_path('purelib')}\n{start}\n"})
    models = [f"--checkpoint={role}={path}" for role, path in options.checkpoints.items()]
    command = [scripts / "tingxin", "demo", "--out", "演示", "--cache", options.cache, *models]
    assert in_bare_locale(command, tmp_path, "cp1252").returncode == 0
    screened = lines(tmp_path / "演示" / "screening" / "screening.jsonl")
    assert len(screened) == 18
    assert Path(screened[0]["recordings"]["ER"]["path"]).is_relative_to(packages.resolve())
    assert not (tmp_path / "connections.txt").exists()


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "gbk"])
def test_chinese_ids_and_paths_need_no_utf8_locale(tmp_path, encoding):
    files = {"名单.csv": "编号,标签\n小明,1\n小𠮷,0", "小明/ER.wav": speech()}
    write(tmp_path / "队列 一", files)
    check = [sys.executable, "-m", "tingxin", "check", "队列 一/名单.csv"]
    found = json.loads(in_bare_locale([*check, "--json"], tmp_path, encoding).stdout)
    assert [(one["id"], list(one["recordings"])) for one in found["subjects"]] == [
        ("小明", ["ER"]),
        ("小𠮷", []),
    ]
    shown = in_bare_locale(check, tmp_path, encoding).stdout
    assert "小𠮷".encode(encoding, "backslashreplace") in shown or "小𠮷".encode() in shown


def test_every_import_is_a_declared_dependency():
    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    optional = [requirement for extra in EXTRAS.values() for requirement in extra]
    # Dask's extra brings `distributed`, and Resemblyzer is installed on its own.
    declared = {*map(plain, PROJECT["dependencies"] + optional), "distributed", "resemblyzer"}
    imported = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    providers = metadata.packages_distributions()
    for module in imported - {"tingxin", *sys.stdlib_module_names}:
        assert declared & set(map(plain, providers.get(module, [module]))), module


def test_a_missing_extras_command_names_its_packages_and_this_python(monkeypatch):
    extras = PROJECT["optional-dependencies"]
    assert {name: extras[name] for name in extras.keys() - {"dev", "benchmark"}} == EXTRAS
    monkeypatch.setattr(sys, "executable", python := "/my env/bin/python")
    monkeypatch.setattr(metadata.PathDistribution, "read_text", lambda *_: "pip\n")
    command = str(MissingExtraError("It needs Dask", "cluster")).splitlines()[-1]
    assert shlex.split(command) == [python, "-m", "pip", "install", *extras["cluster"]]
    monkeypatch.setattr(metadata.PathDistribution, "read_text", lambda *_: "uv\n")
    assert install_command("a>=1") == f'uv pip install --python "{python}" "a>=1"'


def test_bundled_data_stays_small():
    def megabytes(folder):
        return sum(p.stat().st_size for p in (ROOT / "src" / "tingxin" / folder).rglob("*.*")) / 1e6

    assert 0 < megabytes("demo_cohort") <= 4
    assert 0 < megabytes("indicators/weights") <= 25
