"""`plot` and `animate`."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import pyplot
from matplotlib.animation import AbstractMovieWriter, FFMpegWriter, PillowWriter
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from mirrorflow._figures import kinds
from mirrorflow._figures.animation import draw_frames
from mirrorflow._figures.layout.grids import PrintFigure, styled
from mirrorflow._figures.options import Options, require_choice
from mirrorflow._figures.runs import Source, loaded, runs_of
from mirrorflow._output.folder import Output

STILLS = (".png", ".pdf", ".svg")
MOVIES = (".gif", ".mp4")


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
        require_choice("kind", kind, kinds.KINDS)
    options, results = Options.among(locals()), loaded(*folders)
    figure = pyplot.figure(layout="constrained", FigureClass=PrintFigure)
    try:
        kinds.draw(figure, results, kind, options)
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


def require_suffix(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path} must end in one of {', '.join(suffixes)}")


def save_movie(
    results: Sequence[Output], options: Options, path: Path, dpi: float, rate: int
) -> None:
    runs = runs_of(results, "an animation")
    writer: AbstractMovieWriter = PillowWriter(rate)
    if path.suffix.lower() == ".mp4":
        if not FFMpegWriter.isAvailable():
            raise ValueError("an .mp4 needs ffmpeg (sudo apt-get install ffmpeg); a .gif does not")
        writer = FFMpegWriter(rate)
    figure = PrintFigure(layout="constrained")
    with styled(options.width):
        frames = draw_frames(figure, runs, options)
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
    require_suffix(path, MOVIES)
    if not (fps > 0 and dpi > 0):
        raise ValueError("fps and dpi must be positive")
    save_movie(loaded(source), Options(**options), path, dpi, fps)
    return path
