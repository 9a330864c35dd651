"""Chooses the figure for some result folders, and saves it."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.animation import AbstractMovieWriter, FFMpegWriter, PillowWriter
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from mirrorflow._figures import figures, movies
from mirrorflow._figures.options import Options, require_choice
from mirrorflow._figures.selection import Source, loaded, runs_of
from mirrorflow._figures.sheet import PrintFigure, styled
from mirrorflow._figures.states import scenes_of
from mirrorflow._output.folder import Output

KINDS: dict[str, figures.Drawing] = {
    "overview": figures.overview,
    "density": figures.density,
    "history": figures.history,
    "prediction": figures.prediction,
    "data": figures.data,
    "marginals": figures.marginal,
    "space-time": figures.space_time,
    "sweep": figures.sweep,
    "final": figures.final,
    "heatmap": figures.heatmap,
    "widths": figures.widths,
}
STUDIES: dict[str, figures.Drawing] = {
    "converge": figures.converge,
    "compare": figures.compare,
    "sweep": figures.sweep,
    "descend": figures.descend,
}
STILLS = (".png", ".pdf", ".svg")
MOVIES = (".gif", ".mp4")


def _drawing(results: Sequence[Output], kind: str | None) -> figures.Drawing:
    if kind is None and len(results) == 1 and results[0].command in STUDIES:
        return STUDIES[results[0].command]
    runs = runs_of(results, f'the kind "{kind}"' if kind else "a figure of several folders")
    if kind is not None:
        return KINDS[kind]
    if any(result.command == "sweep" for result in results):
        return figures.sweep
    rows = figures.has_planes(runs) and len(scenes_of(runs, None)) > 1
    return figures.density if rows else figures.overview


def draw(figure: Figure, results: Sequence[Output], kind: str | None, options: Options) -> None:
    with styled(options.width):
        _drawing(results, kind)(figure, results, options).finish()


def plot(
    *folders: Source,
    kind: str | None = None,
    times: float | Sequence[float] | None = None,
    field: str | None = None,
    scale: str = "auto",
    limits: Sequence[float] | None = None,
    streamlines: bool = True,
    clim: Sequence[float] | None = None,
    cmap: str | Colormap | None = None,
    coordinates: str = "theta",
    marginals: bool = False,
    pairs: Sequence[Sequence[int]] | None = None,
    columns: str | Sequence[str] | None = None,
    log_time: bool = False,
    keys: str | Sequence[str] | None = None,
    width: float | None = None,
) -> Figure:
    """The figure that mirrorflow-plot draws with the same options, to show, change or save."""
    if kind is not None:
        require_choice("kind", kind, list(KINDS))
    options = Options(
        times=None if times is None else np.atleast_1d(times).tolist(),
        field=field,
        scale=scale,
        limits=limits,
        streamlines=streamlines,
        clim=clim,
        cmap=cmap,
        coordinates=coordinates,
        marginals=marginals,
        pairs=pairs,
        columns=columns,
        log_time=log_time,
        keys=keys,
        width=width,
    )
    results = loaded(*folders)
    figure = pyplot.figure(layout="constrained", FigureClass=PrintFigure)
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
    results: Sequence[Output], options: Options, path: Path, dpi: float, rate: int
) -> None:
    runs = runs_of(results, "an animation")
    writer: AbstractMovieWriter = PillowWriter(rate)
    if path.suffix.lower() == ".mp4":
        if not FFMpegWriter.isAvailable():
            raise ValueError("an .mp4 needs ffmpeg (sudo apt-get install ffmpeg); a .gif does not")
        writer = FFMpegWriter(rate)
    figure = Figure(layout="constrained")
    with styled(options.width):
        frames = movies.animation(figure, runs, options)
        next(frames)  # the writer takes the figure's size, which drawing sets
        with replacing(path) as draft, writer.saving(figure, draft, dpi):
            writer.grab_frame()
            for _ in frames:
                writer.grab_frame()


def animate(
    source: Source,
    /,
    path: str | os.PathLike[str],
    *,
    fps: int = 8,
    dpi: float = 100,
    **options: Any,
) -> Path:
    """Writes a .gif or .mp4 with a row for each run.

    The other keywords are those of `plot`, but for `kind`.
    """
    path = Path(os.path.expanduser(path))
    if path.suffix.lower() not in MOVIES:
        raise ValueError(f"{path} must end in one of {', '.join(MOVIES)}")
    if not (fps > 0 and dpi > 0):
        raise ValueError("fps and dpi must be positive")
    if unknown := options.keys() - {field.name for field in fields(Options)}:
        raise TypeError(f"animate() got an unexpected keyword argument {unknown.pop()!r}")
    save_movie(loaded(source), Options(**options), path, dpi, fps)
    return path
