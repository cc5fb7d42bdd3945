"""What a folder holds, for comparing runs."""

import numpy as np


def results(folder):
    """Every visible file but the cache's."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path.as_posix(): _content(folder / path)
        for path in files
        if not any(part.startswith(".") or part == "cache" for part in path.parts)
    }


def litter(folder):
    return [
        path
        for path in folder.rglob(".*")
        if path.name not in (".lock", ".tingxin", ".sources.json")
    ]


def _content(path):
    if path.suffix != ".npz":
        return path.read_bytes()
    with np.load(path) as arrays:  # a zip file holds the time
        return {name: array.tobytes() for name, array in arrays.items()}
