#!/usr/bin/env pvpython
"""Opens the results of `mirrorflow run` and `mirrorflow train` in ParaView, or saves the view."""

# This runs in ParaView's own Python, which does not have the package mirrorflow.

import argparse
import math
import sys
from pathlib import Path
from typing import Any

from paraview import simple

SUFFIXES = (".png", ".ogv", ".pvsm")
VERSION = (simple.GetParaViewVersion().major, simple.GetParaViewVersion().minor)
INK = [0.1, 0.1, 0.1]
Box = tuple[float, ...]  # left, right, bottom, top


class InputError(Exception):
    pass


def size(text: str) -> list[int]:
    width, height = map(int, text.split("x"))
    if not 64 <= min(width, height) <= max(width, height) <= 16384:
        raise argparse.ArgumentTypeError("each side must be from 64 to 16384")
    return [width, height]


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(prog="mirrorflow-paraview", description=__doc__)
    add = result.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="a run, a training, or one of each")
    add(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a .png screenshot, an .ogv movie, or a .pvsm state for ParaView's own "
        "window; may be repeated (default: show the view in a window)",
    )
    add("--time", type=float, metavar="T", help="the frame to show (default: the last)")
    add("--field", metavar="NAME", help="the cell data to colour by (default: the density)")
    add("--scale", choices=("auto", "linear", "log"), default="auto", help="the colour scale")
    add("--omega", action="store_true", help="draw a mirror mesh and particles in omega")
    add("--edges", action="store_true", help="draw the cells' edges")
    add("--size", type=size, default="1200x1000", metavar="WxH", help="in pixels")
    return result


def open_series(folders: list[Path]) -> dict[str, Any]:
    """The readers of the density and of the particles, by those names."""
    readers = {}
    for folder in folders:
        found = [name for name in ("density", "particles") if (folder / f"{name}.pvd").is_file()]
        if not found:
            raise InputError(f"{folder} has neither density.pvd nor particles.pvd")
        if found[0] in readers:
            raise InputError("give at most one run and one training")
        path = (folder / f"{found[0]}.pvd").resolve()
        readers[found[0]] = simple.PVDReader(registrationName=path.name, FileName=str(path))
    return readers


def in_omega(name: str, reader: Any) -> Any:
    if name == "particles":
        return simple.Calculator(
            reader, registrationName="particles in omega", Function="omega", CoordinateResults=1
        )
    if "to_mirror" not in list(reader.PointData.keys()):
        raise InputError('--omega needs a run with mesh.coordinates = "mirror"')
    return simple.WarpByVector(
        reader, registrationName="density in omega", Vectors=["POINTS", "to_mirror"]
    )


def value_range(source: Any, field: str, time: float) -> tuple[float, float]:
    source.UpdatePipeline(time)
    array = source.CellData[field]
    low, high = array.GetRange(-1 if array.GetNumberOfComponents() > 1 else 0)
    return low, high


def occupied(source: Any, density: str, time: float) -> Box:
    """The bounds of the cells with a hundredth of the peak density, or else of everything."""
    if density not in list(source.CellData.keys()):
        source.UpdatePipeline(time)
        return tuple(source.GetDataInformation().GetBounds()[:4])
    peak = value_range(source, density, time)[1]
    dense = simple.Threshold(
        source, Scalars=["CELLS", density], LowerThreshold=peak / 100, UpperThreshold=2 * peak
    )
    dense.UpdatePipeline(time)
    bounds = tuple(dense.GetDataInformation().GetBounds()[:4])
    simple.Delete(dense)
    return bounds


def colour(view: Any, display: Any, field: str, times: list[float], scale: str) -> None:
    """One colour scale serves all times: logarithmic if the density concentrates."""
    source = display.Input
    names = list(source.CellData.keys())
    if field not in names:
        raise InputError(f'the frames have no "{field}", only {", ".join(names)}')
    lows, peaks = zip(*(value_range(source, field, time) for time in times), strict=True)
    simple.ColorBy(display, ("CELLS", field))
    colours = simple.GetColorTransferFunction(field)
    presets = simple.GetLookupTableNames() if VERSION < (6, 0) else simple.ListColorPresetNames()
    colours.ApplyPreset(next(name for name in presets if name.startswith("Magma")), True)
    colours.AutomaticRescaleRangeMode = "Never"
    is_density = field.endswith("density")
    concentrates = is_density and max(peaks) > 8 * min(peaks)
    if scale == "log" or (scale == "auto" and concentrates):
        if min(peaks) <= 0:
            raise InputError(f"{field} is not positive, so it has no logarithmic scale")
        colours.RescaleTransferFunction(min(peaks) / 100, max(peaks))
        colours.MapControlPointsToLogSpace()
        colours.UseLogScale = 1
    else:
        colours.RescaleTransferFunction(0 if is_density else min(lows), max(peaks))
    display.SetScalarBarVisibility(view, True)
    bar = simple.GetScalarBar(colours, view)
    bar.WindowLocation, bar.Position, bar.ScalarBarLength = "Any Location", [0.87, 0.2], 0.6
    bar.TitleColor = bar.LabelColor = INK
    bar.TitleFontSize = bar.LabelFontSize = view.ViewSize[1] // 50
    bar.RangeLabelFormat = "%.3g" if VERSION < (6, 1) else "{:.3g}"


def square_around(boxes: list[Box]) -> tuple[float, float, float]:
    """The centre and the half side of a square that holds the boxes, with a margin."""
    lefts, rights, bottoms, tops = zip(*boxes, strict=True)
    left, right, bottom, top = min(lefts), max(rights), min(bottoms), max(tops)
    return (left + right) / 2, (bottom + top) / 2, 0.55 * max(right - left, top - bottom) or 1.0


def look_at(view: Any, x: float, y: float, reach: float, symbol: str) -> None:
    """Points the camera at a square, and draws axes round it."""
    width, height = view.ViewSize
    view.InteractionMode = "2D"
    view.CameraParallelProjection = 1
    view.CameraParallelScale = 1.22 * reach * max(1, 1.28 * height / width)
    view.CameraFocalPoint = [x + 0.08 * reach, y, 0]  # leaves room for the colour bar
    view.CameraPosition = [x + 0.08 * reach, y, 10 * reach]
    view.CameraViewUp = [0, 1, 0]
    grid = view.AxesGrid
    grid.Visibility = grid.UseCustomBounds = 1
    grid.CustomBounds = [x - reach, x + reach, y - reach, y + reach, 0, 0]
    grid.GridColor = INK
    grid.AxesToLabel = 3  # the left and the bottom
    for axis, index in (("X", 1), ("Y", 2)):
        setattr(grid, f"{axis}Title", f"  {symbol} {index}  ")
        for part in ("Title", "Label"):
            setattr(grid, f"{axis}{part}Color", INK)
            setattr(grid, f"{axis}{part}FontSize", height // 50)


def chosen_time(times: list[float], wanted: float | None) -> float:
    for time in reversed(times):
        if wanted is None or math.isclose(time, wanted, rel_tol=1e-9):
            return time
    nearest = sorted(sorted(times, key=lambda time: abs(time - (wanted or 0)))[:5])
    listed = ", ".join(f"{time:.10g}" for time in nearest) or "none"
    raise InputError(f"there is no frame at t = {wanted}. The nearest are at: {listed}")


def build_view(given: argparse.Namespace) -> Any:
    sources = open_series(given.folders)
    scene = simple.GetAnimationScene()
    scene.UpdateAnimationUsingDataTimeSteps()
    times = list(simple.GetTimeKeeper().TimestepValues)
    time = chosen_time(times, given.time)
    samples = [*times[:: math.ceil(len(times) / 6)], times[-1]]
    if given.omega:
        sources = {name: in_omega(name, reader) for name, reader in sources.items()}
    density = "mirror_density" if given.omega else "density"
    framed = sources.get("density") or sources["particles"]
    x, y, reach = square_around([occupied(framed, density, sample) for sample in samples])

    view = simple.CreateRenderView(ViewSize=given.size, OrientationAxesVisibility=0)
    view.UseColorPaletteForBackground, view.Background = 0, [1, 1, 1]
    view.UseLight = 0
    simple.AssignViewToLayout(view)
    for name, source in sources.items():
        # Unticking this filter in ParaView's window, and ticking its input, shows the whole mesh.
        cropped = simple.Clip(source, registrationName=f"{name} in view", ClipType="Box", Invert=1)
        cropped.Exact = 1
        cropped.ClipType.Position = [x - reach, y - reach, -reach]
        cropped.ClipType.Length = [2 * reach] * 3
        display = simple.Show(cropped, view, Ambient=1.0, Diffuse=0.0)
        if name == "density":
            display.Representation = "Surface With Edges" if given.edges else "Surface"
            display.EdgeColor = [0.45, 0.45, 0.45]
            colour(view, display, given.field or density, samples, given.scale)
        else:
            display.ColorArrayName = ["POINTS", ""]
            display.AmbientColor = [0.2, 0.85, 0.8] if len(sources) > 1 else [0.12, 0.47, 0.7]
            display.PointSize = max(2, given.size[1] // 300)
            shift = "Position" if VERSION < (5, 13) else "Translation"
            setattr(display, shift, [0, 0, reach / 100])  # in front of the mesh
    clock = simple.AnnotateTimeFilter(framed, registrationName="time", Format="t = {time:g}")
    simple.Show(clock, view, WindowLocation="Upper Center", Color=INK, FontSize=given.size[1] // 36)
    scene.AnimationTime = time
    simple.Render(view)  # the first picture resets the camera
    look_at(view, x, y, reach, "omega" if given.omega else "theta")
    return view


def save(view: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{path.name}")
    if path.suffix == ".pvsm":
        simple.SaveState(str(draft))
    elif path.suffix == ".png":
        simple.SaveScreenshot(str(draft), view)
    else:
        scene = simple.GetAnimationScene()
        time = scene.AnimationTime
        simple.SaveAnimation(str(draft), view, FrameRate=8)
        scene.AnimationTime = time
    if not draft.exists():
        raise OSError(f"ParaView could not write {path}")
    draft.replace(path)
    print(f"Wrote {path}")


def main() -> int:
    given = parser().parse_args()
    try:
        for path in given.output:
            if path.suffix not in SUFFIXES:
                raise InputError(f"{path} must end in one of {', '.join(SUFFIXES)}")
        view = build_view(given)
        for path in given.output:
            save(view, path)
        if not given.output:
            simple.Interact(view)
    except (InputError, OSError) as error:
        print(f"mirrorflow-paraview: error: {error}", file=sys.stderr)
        return 1 if isinstance(error, OSError) else 2
    finally:
        simple.Disconnect()  # ParaView 5.11 may crash if the view outlives the script
    return 0


if __name__ == "__main__":
    sys.exit(main())
