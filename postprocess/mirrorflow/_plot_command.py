"""The command mirrorflow-plot."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mirrorflow import _plot
from mirrorflow._result import load


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def count(text: str) -> int:
    if not 0 < int(text) <= 1200:
        raise argparse.ArgumentTypeError(f"{text} is not from 1 to 1200")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mirrorflow-plot",
        usage="mirrorflow-plot DIR [DIR ...] [OPTIONS]",
        description="Draws the results of any mirrorflow command. Several runs get a row each, and "
        "a training that follows a run is drawn over it.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="a result folder")
    add(
        "-o",
        "--output",
        action="append",
        type=Path,
        metavar="FILE",
        help="a .png, .pdf or .svg figure, or a .gif or .mp4 animation; may be repeated "
        "(default: DIR/figure.png, or DIR/KIND.png)",
    )
    add("--kind", choices=_plot.KINDS, help="another figure of runs or trainings")
    add("--times", type=numbers, metavar="T,T", help="the times of the frames to draw")
    add("--field", metavar="NAME", help="the cell data to colour by (default: density)")
    add("--scale", choices=_plot.SCALES, default="auto", help="the colour scale")
    add("--limits", type=numbers, metavar="L,R,B,T", help="the view (default: around the mass)")
    add("--no-streamlines", dest="streamlines", action="store_false", help="leave them out")
    add("--dpi", type=count, help="dots an inch (default: 150, or 100 for an animation)")
    add("--fps", type=count, default=8, help="frames a second of an animation (default: 8)")
    return parser


def _save(given: argparse.Namespace) -> None:
    options = _plot.checked_options(
        given.times, given.field, given.scale, given.limits, given.streamlines
    )
    results = [load(folder) for folder in given.folders]
    for result in results:
        if (status := result.summary.get("status")) != "finished":
            message = f'{result.folder} is incomplete: its status is "{status}"'
            print(f"mirrorflow-plot: warning: {message}", file=sys.stderr)
    beside = given.folders[0] if len(results) == 1 else Path()
    paths: list[Path] = given.output or [beside / f"{given.kind or 'figure'}.png"]
    for path in paths:
        if path.suffix.lower() not in _plot.STILLS + _plot.MOVIES:
            raise ValueError(f"{path} must end in one of {', '.join(_plot.STILLS + _plot.MOVIES)}")
    figure = Figure(layout="constrained")
    for path in paths:
        if path.suffix.lower() in _plot.MOVIES:
            _plot.save_movie(results, options, path, given.dpi or 100, given.fps)
        else:
            if not figure.axes:
                _plot.draw(figure, results, given.kind, options)
            with _plot.replacing(path) as draft:
                figure.savefig(draft, dpi=given.dpi or 150)
        print(f"Wrote {path}")


def main(arguments: Sequence[str] | None = None) -> int:
    # argparse would take the value in `--limits -5,5,-5,5` for an option.
    words: list[str] = []
    for word in sys.argv[1:] if arguments is None else arguments:
        if words[-1:] == ["--limits"] and re.match(r"-[\d.]", word):
            word = f"{words.pop()}={word}"
        words.append(word)
    try:
        _save(_parser().parse_args(words))
    except (ValueError, OSError) as error:
        print(f"mirrorflow-plot: error: {error}", file=sys.stderr)
        return 1 if isinstance(error, OSError) else 2
    return 0
