"""The `fetch` command."""

from pathlib import Path
from typing import Any

import click

import tingxin
from tingxin.cli.parsing import CHECKPOINT, MODEL_SET, PATH, SPEAKER_MODEL


@click.command()
@click.option("--out", type=PATH, metavar="DIR", help="Also copy them here, for another machine.")
@click.option("--model", type=PATH, metavar="DIR", help="Also those that this model was made with.")
@MODEL_SET
@CHECKPOINT
@SPEAKER_MODEL
def fetch(out: Path | None, models: str, checkpoints: dict[str, str], **settings: Any) -> None:
    """Download every checkpoint, to work with no network."""
    from tingxin.cli import showing

    options = tingxin.Options(models=models, checkpoints=checkpoints)
    results = tingxin.fetch(out, options=options, **settings)
    for one in results:
        if one.checkpoint:
            own = " (your own folder, not copied)" if out and one.checkpoint.is_local else ""
            showing.say(f"{one.purpose}: {one.name} at {one.checkpoint.revision[:12]}{own}")
    if out:
        showing.say(f"On the other machine, set HF_HUB_CACHE to where {out} is then.")
    if errors := [one.error for one in results if one.error]:
        heading = f"{len(errors)} of {len(results)} checkpoints are missing. The rest are ready."
        raise tingxin.TingxinError("\n".join([heading, *errors]))
