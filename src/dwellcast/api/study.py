"""The `study` verb."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from dwellcast.output import PathLike
from dwellcast.parallel import on_cluster
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.pipeline import load
from dwellcast.studies.registry import get_study
from dwellcast.studies.result import StudyResult, run_study
from dwellcast.studies.settings import with_settings
from dwellcast.studies.study import Study


def study(
    name: str | Study,
    *sources: Source,
    out: PathLike | None = None,
    quick: bool = False,
    latex: bool = False,
    scheduler: str | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[ReadOptions],
) -> StudyResult:
    """Repeat a paper's experiments on these data.

    With `out`, the tables and the page are written to that folder, and a run that was interrupted resumes. `quick`
    cuts the study down to a check that it runs, and `settings` then changes any of its settings by name.
    `scheduler` is the address of a Dask cluster to compute the cells.
    """
    chosen = get_study(name)
    chosen = with_settings(chosen.quick() if quick else chosen, settings or {})
    reading, folder = load(*sources, **options), None if out is None else Path(out).expanduser()
    with on_cluster(scheduler):
        result = run_study(chosen, reading.data, folder=folder, quick=quick, inputs=reading.paths)
    if folder:
        result.write(folder, latex=latex or chosen.latex)
    return result
