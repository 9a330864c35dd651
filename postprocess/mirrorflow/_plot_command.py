"""The command mirrorflow-plot."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from mirrorflow._figures import kinds, plot
from mirrorflow._figures.layout.grids import PrintFigure
from mirrorflow._figures.options import COORDINATES, SCALES, Options
from mirrorflow._output.folder import Output

EPILOG = """kinds:
  overview    one run: its density at several times, its curves and its prediction
  density     a row of densities for each run
  history, prediction, marginals
              those panels alone
  data        the examples with the decision boundary
  space-time  the density of each coordinate through time, with a band for each frame
  sweep       the curves and the last density of every run
  final       a column's last value against one key
  heatmap     a column's last value over two keys
  widths      trainings of several widths and seeds, as bands around a run

The exit status is 2 for a wrong folder or option, and 1 if the file cannot be written."""


def expanded(text: str) -> Path:
    """The shell leaves the ~ in --output=~/a.png."""
    return Path(os.path.expanduser(text))


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def integers(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def names(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def count(text: str) -> int:
    if not 0 < int(text) <= 1200:
        raise argparse.ArgumentTypeError(f"{text} is not from 1 to 1200")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mirrorflow-plot",
        usage="mirrorflow-plot DIR [DIR ...] [OPTIONS]",
        description="Draws the results of any mirrorflow command. Several runs get a row each,\n"
        "and a training that follows a run is drawn over it.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("folders", nargs="+", type=expanded, metavar="DIR", help="a result folder")
    add(
        "-o",
        "--output",
        action="append",
        type=expanded,
        metavar="FILE",
        help="a .png, .pdf or .svg figure, or a .gif or .mp4 animation; may be repeated "
        "(default: DIR/figure.png, or DIR/KIND.png)",
    )
    add("--kind", choices=kinds.KINDS, metavar="KIND", help="another figure, of those below")
    add("--times", type=numbers, metavar="T,T", help="the times of the frames to draw")
    add("--field", metavar="NAME", help="the cell data to colour by (default: density)")
    add(
        "--scale", choices=SCALES, default="auto", help="of the colours, or of the values of curves"
    )
    add("--limits", type=numbers, metavar="L,R,B,T", help="the view (default: around the mass)")
    add("--no-streamlines", dest="streamlines", action="store_false", help="leave them out")
    add("--clim", type=numbers, metavar="LOW,HIGH", help="the ends of the colour scale")
    add("--cmap", metavar="NAME", help="one of Matplotlib's colour maps (default: magma)")
    add("--coordinates", choices=COORDINATES, default="theta", help="those of the density")
    add("--marginals", action="store_true", help="draw them beside each density")
    add(
        "--pair",
        dest="pairs",
        action="append",
        type=integers,
        metavar="I,J",
        help="the two coordinates of a panel; may be repeated (default: 1 and the output weight, or 1,2)",
    )
    add("--columns", type=names, metavar="NAME,NAME", help="the columns of the history to draw")
    add("--log-time", action="store_true", help="draw curves against logarithmic time")
    add("--keys", type=names, metavar="KEY,KEY", help="the axes of the kinds final and heatmap")
    add("--width", type=float, metavar="INCHES", help="the printed width; the type suits it")
    add("--dpi", type=count, help="dots an inch (default: 150; 300 with --width; 100 in a movie)")
    add("--fps", type=count, default=8, help="frames a second of an animation (default: 8)")
    return parser


def _warn(message: object, *_: object, **__: object) -> None:
    print(f"mirrorflow-plot: warning: {message}", file=sys.stderr)


def _save(given: argparse.Namespace) -> None:
    options = Options.among(vars(given))
    results = [Output.open(folder) for folder in given.folders]
    for result in results:
        if (status := result.summary.get("status")) != "finished":
            _warn(f'{result.folder} is incomplete: its status is "{status}"')
    beside = given.folders[0] if len(results) == 1 else Path()
    paths: list[Path] = given.output or [beside / f"{given.kind or 'figure'}.png"]
    for path in paths:
        plot.require_suffix(path, plot.STILLS + plot.MOVIES)
    figure = PrintFigure(layout="constrained")
    for path in paths:
        if path.suffix.lower() in plot.MOVIES:
            plot.save_movie(results, options, path, given.dpi or 100, given.fps)
        else:
            if not figure.axes:
                kinds.draw(figure, results, given.kind, options)
            with plot.replacing(path) as draft:
                figure.savefig(draft, dpi=given.dpi or (300 if given.width else 150))
        print(f"Wrote {path}")


def main(arguments: Sequence[str] | None = None) -> int:
    # argparse would take the value in `--limits -5,5,-5,5` for an option.
    words: list[str] = []
    for word in sys.argv[1:] if arguments is None else arguments:
        if words[-1:] in (["--limits"], ["--clim"]) and re.match(r"-[\d.]", word):
            word = f"{words.pop()}={word}"
        words.append(word)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warn
            _save(_parser().parse_args(words))
    except (ValueError, OSError) as error:
        print(f"mirrorflow-plot: error: {error}", file=sys.stderr)
        return 1 if isinstance(error, OSError) else 2
    return 0
