"""Cohorts for tests."""

import json
import random
import shutil

import numpy as np
import soundfile
from click.testing import CliRunner

from tingxin.audio.decode import decode
from tingxin.cli import main
from tingxin.workflows.demo import COHORT as DEMO

CHARACTERS = "天地山水风云花草日月星辰春夏秋冬东南西北晴雨"


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            soundfile.write(path, content, 16_000)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def tone(seconds=0.5, hertz=440, rate=16_000):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)).astype("f")


def speech(subject="01", task="ED"):
    return decode(DEMO / subject / f"{task}.opus").samples


def words(label, rng):
    """Label 1 talks of rain, and label 0 of sun."""
    return "".join(rng.choice(CHARACTERS[:-2] + "晴雨"[label] * 15) for _ in range(40))


def text_cohort(root, count=24, splits=None):
    rng, files, rows = random.Random(0), {}, ["id,label,gender,age,split"]
    for number in range(count):
        split = splits[number // 2 % len(splits)] if splits else ""
        rows.append(f"{number:04},{number % 2},{rng.choice('FM')},{rng.randint(12, 15)},{split}")
        files[f"{number:04}/ER.txt"] = words(number % 2, rng)
    return write(root, files | {"subjects.csv": "\n".join(rows)})


def spoken_cohort(root, count=8):
    """Three tasks of synthetic speech, with transcripts that a random recogniser could not give."""
    rng, files, rows = random.Random(0), {}, ["id,label,split"]
    for number in range(1, count + 1):
        rows.append(f"{number:02},{number % 2},{'train' if number <= 6 else 'test'}")
        for task in ("ER", "PR", "ED"):
            length = int((2 + number / 4) * 16_000)
            files[f"{number:02}/{task}.wav"] = speech(f"{number:02}", task)[-length:]
            files[f"{number:02}/{task}.txt"] = words(number % 2, rng)
    return write(root, files | {"subjects.csv": "\n".join(rows)})


def copy(source, target):
    return shutil.copytree(source, target)


def run(*arguments):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def one_branch(feature, head, more=""):
    branch = f'[[branches]]\nfeature = "{feature}"\nhead = "{head}"\n{more}'
    return f'{branch}\n[[votes]]\nname = "v"\nmethod = "soft"'
