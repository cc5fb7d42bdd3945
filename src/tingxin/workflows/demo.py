"""`demo`: the real pipeline on a bundled synthetic cohort."""

from dataclasses import replace
from pathlib import Path

from tingxin.files import PathLike, private_folder
from tingxin.workflows.options import DEFAULTS, Options
from tingxin.workflows.screen import Screening, screen
from tingxin.workflows.study import Study, study

COHORT = Path(__file__).parent.parent / "demo_cohort"


def demo(out: PathLike = "tingxin-demo", *, options: Options = DEFAULTS) -> tuple[Study, Screening]:
    """A study in `out`, then a screening with its model in `out`/screening."""
    folder = private_folder(Path(out))
    options = replace(options, cache=options.cache or folder / "cache")
    studied = study(COHORT, folder, options=options)
    return studied, screen(COHORT, folder / "screening", model=folder / "model", options=options)
