"""Chooses the figure for some result folders, and saves it."""

import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib import pyplot
from matplotlib.animation import AbstractMovieWriter, FFMpegWriter, PillowWriter
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mirrorflow._errors import ResultError
from mirrorflow._figures import runs, studies
from mirrorflow._result import Result, load

KINDS = {
    "overview": runs.overview,
    "density": runs.density,
    "history": runs.history,
    "prediction": runs.prediction,
    "data": runs.data,
}
STUDIES = {
    "converge": studies.converge,
    "compare": studies.compare,
    "sweep": studies.sweep,
    "descend": studies.descend,
}
SCALES = ("auto", "linear", "log")
STILLS = (".png", ".pdf", ".svg")
MOVIES = (".gif", ".mp4")


def checked_options(
    times: Sequence[float] | None,
    field: str | None,
    scale: str,
    limits: Sequence[float] | None,
    streamlines: bool,
) -> runs.Options:
    if scale not in SCALES:
        raise ValueError(f'the scale is one of {", ".join(SCALES)}, not "{scale}"')
    if limits is not None and not (
        len(limits) == 4
        and all(map(math.isfinite, limits))
        and limits[0] < limits[1]
        and limits[2] < limits[3]
    ):
        raise ValueError("the limits are four numbers: left < right, then bottom < top")
    return runs.Options(None if times is None else list(times), field, scale, limits, streamlines)


def _require_runs(results: Sequence[Result], purpose: str) -> None:
    for result in results:
        if result.command in STUDIES:
            raise ResultError(
                f"{purpose} needs folders of `run` or `train`, "
                f"but `{result.command}` wrote {result.folder}"
            )


def draw(
    figure: Figure, results: Sequence[Result], kind: str | None, options: runs.Options
) -> None:
    if kind is None and len(results) == 1 and results[0].command in STUDIES:
        STUDIES[results[0].command](figure, results[0], options)
    else:
        _require_runs(results, f'the kind "{kind}"' if kind else "a figure of several folders")
        rows = len(runs.scenes_of(results)) > 1 and all(r.frames or r.particles for r in results)
        KINDS[kind or ("density" if rows else "overview")](figure, results, options)
    # Panels of a fixed shape need a pass before the one at drawing to make room for their titles.
    ConstrainedLayoutEngine().execute(figure)


def plot(
    *folders: Result | str | os.PathLike[str],
    kind: str | None = None,
    times: Sequence[float] | None = None,
    field: str | None = None,
    scale: str = "auto",
    limits: Sequence[float] | None = None,
    streamlines: bool = True,
) -> Figure:
    """The figure that mirrorflow-plot draws with the same options, to show, change or save."""
    if not folders:
        raise ValueError("name at least one result folder")
    if kind is not None and kind not in KINDS:
        raise ValueError(f'the kind is one of {", ".join(KINDS)}, not "{kind}"')
    options = checked_options(times, field, scale, limits, streamlines)
    results = [folder if isinstance(folder, Result) else load(folder) for folder in folders]
    figure = pyplot.figure(layout="constrained")
    try:
        draw(figure, results, kind, options)
    except BaseException:
        pyplot.close(figure)
        raise
    return figure


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the file's place once it is whole."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            yield Path(folder, path.name)
            Path(folder, path.name).replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error


def save_movie(
    results: Sequence[Result], options: runs.Options, path: Path, dpi: float, rate: int
) -> None:
    _require_runs(results, "an animation")
    writer: AbstractMovieWriter = PillowWriter(rate)
    if path.suffix.lower() == ".mp4":
        if not FFMpegWriter.isAvailable():
            raise ValueError("an .mp4 needs ffmpeg (sudo apt-get install ffmpeg); a .gif does not")
        writer = FFMpegWriter(rate)
    figure = Figure(layout="constrained")
    frames = runs.animation(figure, results, options)
    next(frames)  # the writer takes the figure's size, which drawing sets
    with replacing(path) as draft, writer.saving(figure, draft, dpi):
        writer.grab_frame()
        for _ in frames:
            writer.grab_frame()
