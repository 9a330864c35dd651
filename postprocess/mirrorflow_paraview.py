#!/usr/bin/env pvpython
"""Opens the results of `mirrorflow run` and `mirrorflow train` in ParaView, or saves the view."""

# This runs in ParaView's own Python, which does not have the package mirrorflow.

import argparse
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from paraview import simple

SUFFIXES = (".png", ".ogv", ".pvsm")
VERSION = (simple.GetParaViewVersion().major, simple.GetParaViewVersion().minor)
INK = [0.1, 0.1, 0.1]
OPACITIES = (0.22, 1.0)  # of the outermost and of the innermost isosurface
BINS = 40  # of a histogram of particles
Box = tuple[float, ...]  # the lower and the upper end of each of three axes


class InputError(Exception):
    pass


def size(text: str) -> list[int]:
    width, height = map(int, text.split("x"))
    if not 64 <= min(width, height) <= max(width, height) <= 16384:
        raise argparse.ArgumentTypeError("each side must be from 64 to 16384")
    return [width, height]


def shares(text: str) -> list[float]:
    values = sorted(set(map(float, text.split(","))), reverse=True)
    if not all(0 < value < 1 for value in values):
        raise argparse.ArgumentTypeError("each share must lie between 0 and 1")
    return values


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
    add(
        "--enclose",
        type=shares,
        default="0.2,0.5,0.9",
        metavar="S,S",
        help="the shares of the mass inside the isosurfaces (default: %(default)s)",
    )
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


def bounds_of(source: Any, time: float) -> Box:
    source.UpdatePipeline(time)
    return tuple(source.GetDataInformation().GetBounds())


def require_field(source: Any, field: str) -> None:
    if field not in (names := list(source.CellData.keys())):
        raise InputError(f'the frames have no "{field}", only {", ".join(names)}')


def value_range(source: Any, field: str, time: float) -> tuple[float, float]:
    source.UpdatePipeline(time)
    array = source.CellData[field] or source.PointData[field]
    low, high = array.GetRange(-1 if array.GetNumberOfComponents() > 1 else 0)
    return low, high


def occupied(source: Any, density: str, time: float) -> Box:
    """The bounds of the cells with a hundredth of the peak density, or else of everything."""
    if density not in list(source.CellData.keys()):
        return bounds_of(source, time)
    peak = value_range(source, density, time)[1]
    dense = simple.Threshold(
        source, Scalars=["CELLS", density], LowerThreshold=peak / 100, UpperThreshold=2 * peak
    )
    bounds = bounds_of(dense, time)
    simple.Delete(dense)
    return bounds


def colour(view: Any, display: Any, array: tuple[str, str], ends: Box, log: bool) -> None:
    """Fixes the colour scale of an array, which is given by its association and its name."""
    simple.ColorBy(display, array)
    colours = simple.GetColorTransferFunction(array[1])
    presets = simple.GetLookupTableNames() if VERSION < (6, 0) else simple.ListColorPresetNames()
    colours.UseLogScale = 0
    colours.ApplyPreset(next(name for name in presets if name.startswith("Magma")), True)
    colours.AutomaticRescaleRangeMode = "Never"
    colours.RescaleTransferFunction(*ends)
    if log:
        colours.MapControlPointsToLogSpace()
        colours.UseLogScale = 1
    display.SetScalarBarVisibility(view, True)
    bar = simple.GetScalarBar(colours, view)
    bar.WindowLocation, bar.Position, bar.ScalarBarLength = "Any Location", [0.87, 0.2], 0.6
    bar.TitleColor = bar.LabelColor = INK
    bar.TitleFontSize = bar.LabelFontSize = view.ViewSize[1] // 50
    bar.RangeLabelFormat = "%.3g" if VERSION < (6, 1) else "{:.3g}"


def scale_of(source: Any, field: str, times: list[float], scale: str) -> tuple[Box, bool]:
    """The ends of one scale for all times, and whether it is logarithmic."""
    lows, peaks = zip(*(value_range(source, field, time) for time in times), strict=True)
    is_density = field.endswith("density")
    concentrates = is_density and max(peaks) > 8 * min(peaks)
    if scale == "log" or (scale == "auto" and concentrates):
        if min(peaks) <= 0:
            raise InputError(f"{field} is not positive, so it has no logarithmic scale")
        return (min(peaks) / 100, max(peaks)), True
    return (0 if is_density else min(lows), max(peaks)), False


def union(boxes: list[Box]) -> Any:
    """A row of the lower and the upper end for each axis. Empty boxes do not count."""
    ends = np.reshape([box for box in boxes if box[0] <= box[1]], (-1, 3, 2))
    return np.stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)], axis=1)


def render_view(given: argparse.Namespace, timed: Any) -> Any:
    view = simple.CreateRenderView(ViewSize=given.size, OrientationAxesVisibility=0)
    view.UseColorPaletteForBackground, view.Background = 0, [1, 1, 1]
    simple.AssignViewToLayout(view)
    clock = simple.AnnotateTimeFilter(timed, registrationName="time", Format="t = {time:g}")
    simple.Show(clock, view, WindowLocation="Upper Center", Color=INK, FontSize=given.size[1] // 36)
    return view


def draw_axes(view: Any, bounds: list[float], given: argparse.Namespace) -> None:
    grid = view.AxesGrid
    grid.Visibility = grid.UseCustomBounds = 1
    grid.CustomBounds, grid.GridColor = bounds, INK
    for index, axis in enumerate("XYZ", 1):
        setattr(grid, f"{axis}Title", f"  {'omega' if given.omega else 'theta'} {index}  ")
        for part in ("Title", "Label"):
            setattr(grid, f"{axis}{part}Color", INK)
            setattr(grid, f"{axis}{part}FontSize", given.size[1] // 50)


def show_particles(source: Any, view: Any, alone: bool) -> Any:
    display = simple.Show(source, view, Ambient=1.0, Diffuse=0.0)
    display.ColorArrayName = ["POINTS", ""]
    display.AmbientColor = [0.12, 0.47, 0.7] if alone else [0.2, 0.85, 0.8]
    display.PointSize = max(2, view.ViewSize[1] // 300)
    return display


def line_view(sources: dict[str, Any], given: argparse.Namespace, times: list[float]) -> Any:
    """One parameter: a chart of the field, and a histogram of the particles."""
    field, framed = given.field or given.density, sources.get("density") or sources["particles"]
    left, right = union([occupied(framed, given.density, time) for time in times])[0]
    left, right = (left, right) if left < right else (left - 1, right + 1)
    view = simple.CreateView("XYChartView", ViewSize=given.size, ChartTitle="t = {time:g}")
    simple.AssignViewToLayout(view)
    view.BottomAxisTitle, view.LeftAxisTitle = "omega 1" if given.omega else "theta 1", field
    view.BottomAxisUseCustomRange, view.ShowLegend = 1, len(sources) > 1
    view.BottomAxisRangeMinimum, view.BottomAxisRangeMaximum = left, right
    for part in ("BottomAxisTitle", "BottomAxisLabel", "LeftAxisTitle", "LeftAxisLabel"):
        setattr(view, f"{part}FontSize", given.size[1] // 40)
    view.ChartTitleFontSize = given.size[1] // 36

    def draw(source: Any, rows: str, across: str, up: str, colour: list[str]) -> None:
        display = simple.Show(source, view, "XYChartRepresentation", AttributeType=rows)
        display.UseIndexForXAxis, display.XArrayName, display.SeriesVisibility = 0, across, [up]
        display.SeriesColor, display.SeriesLineThickness = [up, *colour], [up, "3"]

    if "density" in sources:
        (low, high), view.LeftAxisLogScale = scale_of(framed, field, times, given.scale)
        low = -high if field == "velocity" else low  # the scale is of its size
        view.LeftAxisUseCustomRange = 1
        view.LeftAxisRangeMinimum, view.LeftAxisRangeMaximum = low, high + (high - low) / 20
        centres = simple.CellCenters(framed, registrationName="density at centres")
        up = "velocity_X" if field == "velocity" else field
        draw(centres, "Point Data", "Points_X", up, ["0.55", "0.16", "0.5"])
    if "particles" in sources:
        places = simple.Calculator(
            sources["particles"], registrationName="places", Function="coordsX"
        )
        bins = simple.Histogram(places, registrationName="histogram", BinCount=BINS)
        bins.SelectInputArray = ["POINTS", "Result"]
        bins.UseCustomBinRanges, bins.CustomBinRanges = 1, [left, right]
        places.UpdatePipeline(times[-1])
        each = places.GetDataInformation().GetNumberOfPoints() * (right - left) / BINS
        heights = simple.Calculator(
            bins, registrationName="particles' density", AttributeType="Row Data"
        )
        heights.Function, heights.ResultArrayName = f"bin_values / {each:.17g}", "particles"
        draw(heights, "Row Data", "bin_extents", "particles", ["0.1", "0.65", "0.6"])
    return view


def plane_view(sources: dict[str, Any], given: argparse.Namespace, times: list[float]) -> Any:
    """Two parameters: the field in a square around the mass."""
    framed = sources.get("density") or sources["particles"]
    ends = union([occupied(framed, given.density, time) for time in times])[:2]
    (x, y), reach = ends.mean(axis=1), 0.55 * np.diff(ends).max() or 1.0
    view = render_view(given, framed)
    view.UseLight = 0
    for name, source in sources.items():
        # Unticking this filter in ParaView's window, and ticking its input, shows the whole mesh.
        cropped = simple.Clip(source, registrationName=f"{name} in view", ClipType="Box", Invert=1)
        cropped.Exact = 1
        cropped.ClipType.Position = [x - reach, y - reach, -reach]
        cropped.ClipType.Length = [2 * reach] * 3
        if name == "density":
            display = simple.Show(cropped, view, Ambient=1.0, Diffuse=0.0, EdgeColor=[0.45] * 3)
            display.Representation = "Surface With Edges" if given.edges else "Surface"
            field = given.field or given.density
            colour(view, display, ("CELLS", field), *scale_of(cropped, field, times, given.scale))
        else:
            display = show_particles(cropped, view, alone=len(sources) == 1)
            shift = "Position" if VERSION < (5, 13) else "Translation"
            setattr(display, shift, [0, 0, reach / 100])  # in front of the mesh
    simple.Render(view)  # the first picture resets the camera
    view.InteractionMode, view.CameraParallelProjection = "2D", 1
    view.CameraParallelScale = 1.22 * reach * max(1, 1.28 * given.size[1] / given.size[0])
    view.CameraFocalPoint = [x + 0.08 * reach, y, 0]  # leaves room for the colour bar
    view.CameraPosition, view.CameraViewUp = [x + 0.08 * reach, y, 10 * reach], [0, 1, 0]
    draw_axes(view, [x - reach, x + reach, y - reach, y + reach, 0, 0], given)
    view.AxesGrid.AxesToLabel = 3  # the left and the bottom
    return view


def enclosing_levels(source: Any, given: argparse.Namespace) -> Any:
    """The values of the density at the vertices above which the chosen shares of the mass lie."""
    source.UpdatePipeline(given.time)
    grid = source.GetClientSideObject().GetOutputDataObject(0)
    values = np.asarray(grid.GetPointData().GetArray(given.density))
    if grid.IsA("vtkRectilinearGrid"):
        edges = (getattr(grid, f"Get{axis}Coordinates")() for axis in "ZYX")
        volumes = np.einsum("i,j,k", *(np.gradient(np.asarray(each)) for each in edges))
        for axis in range(3):
            np.moveaxis(volumes, axis, 0)[[0, -1]] /= 2  # the trapezoidal rule
    else:
        corners = np.asarray(grid.GetCells().GetConnectivityArray())
        sizes = np.abs(np.asarray(grid.GetCellData().GetArray("Volume")))
        volumes = np.bincount(corners, np.repeat(sizes / 8, 8), len(values))
    order = np.argsort(-values)
    above = np.cumsum((values * volumes.ravel())[order])
    levels = values[order[np.searchsorted(above, np.multiply(given.enclose, above[-1]))]]
    return np.minimum(levels, 0.99 * values.max())  # a plateau has no surface at its own height


def space_view(sources: dict[str, Any], given: argparse.Namespace, times: list[float]) -> Any:
    """Three parameters: nested isosurfaces, at levels that stay the same through time."""
    view = render_view(given, sources.get("density") or sources["particles"])
    surfaces: list[Any] = []
    if "density" in sources:
        require_field(sources["density"], given.density)
        whole = sources["density"]
        if "to_mirror" in list(whole.PointData.keys()):  # a mirror mesh has a block for each rank
            whole = simple.MergeBlocks(whole, registrationName="joined")
            whole = simple.CellSize(whole, registrationName="with volumes")
        smooth = simple.CellDatatoPointData(whole, registrationName="at vertices", PassCellData=1)
        levels, field = enclosing_levels(smooth, given), given.field or given.density
        scale: tuple[Box, bool] = (levels[0] / 4, 2 * levels[-1]), given.scale != "linear"
        opacities = np.geomspace(*OPACITIES[::-1], num=len(levels))[::-1]
        for share, level, opacity in zip(given.enclose, levels, opacities, strict=True):
            surface = simple.Contour(smooth, registrationName=f"{100 * share:g} % of the mass")
            surface.ContourBy, surface.Isosurfaces = ["POINTS", given.density], [level]
            surface.ComputeScalars = 1
            if field != given.density and not surfaces:  # the outermost sets the colours
                scale = scale_of(surface, field, [given.time], given.scale)
            display = simple.Show(surface, view, Opacity=opacity, Ambient=0.25, EdgeColor=INK)
            display.Representation = "Surface With Edges" if given.edges else "Surface"
            colour(view, display, ("POINTS", field), *scale)
            surfaces.append(surface)
    if "particles" in sources:
        show_particles(sources["particles"], view, alone=not surfaces)
    boxes = [bounds_of(s, time) for s in surfaces[:1] or sources.values() for time in times]
    if all(box[0] > box[1] for box in boxes):  # a uniform density has no isosurfaces
        boxes = [bounds_of(sources["density"], given.time)]
    ends = union(boxes)
    ends += np.array([-1, 1]) * (0.05 * np.diff(ends).max() or 1.0)
    simple.Render(view)  # the first picture resets the camera
    centre, radius = ends.mean(axis=1), np.linalg.norm(np.diff(ends)) / 2
    centre += bool(surfaces) * radius * np.array([0.1, 0.06, 0])  # room for the colour bar
    distance = 4.1 * radius * max(1, 1.33 * given.size[1] / given.size[0])
    view.CameraFocalPoint, view.CameraViewUp = list(centre), [0, 0, 1]
    view.CameraPosition = list(centre + distance * np.array([0.5, -0.8, 0.33]))
    view.CenterOfRotation = list(ends.mean(axis=1))
    draw_axes(view, list(ends.ravel()), given)
    return view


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
    given.time = scene.AnimationTime = chosen_time(times, given.time)
    samples = [*times[:: math.ceil(len(times) / 6)], times[-1], given.time]
    # The coordinates that a case does not have are zero.
    used = {
        np.flatnonzero(bounds_of(each, times[-1])).max(initial=0) // 2 for each in sources.values()
    }
    if len(used) > 1:
        raise InputError("the run and the training have different numbers of parameters")
    if given.omega:
        sources = {name: in_omega(name, reader) for name, reader in sources.items()}
    given.density = "mirror_density" if given.omega else "density"
    if "density" in sources:
        require_field(sources["density"], given.field or given.density)
    view = (line_view, plane_view, space_view)[int(used.pop())](sources, given, samples)
    scene.AnimationTime = given.time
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
