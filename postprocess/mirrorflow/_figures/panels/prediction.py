"""Panels over the inputs x: the data, the ensemble's prediction and its decision boundary."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType
from scipy.spatial import ConvexHull

from mirrorflow._errors import ResultError
from mirrorflow._figures.layout import labels, legends
from mirrorflow._figures.layout.colours import Colours, add_bar
from mirrorflow._figures.layout.fitting import set_equal_scales, size_factor
from mirrorflow._figures.layout.grids import axes_list
from mirrorflow._figures.options import Options, require_choice
from mirrorflow._figures.panels import outputs
from mirrorflow._figures.runs import Source, runs_of, single
from mirrorflow._output.folder import Output
from mirrorflow._output.frames import PredictionFrame
from mirrorflow._types import Array

PREDICTION = "prediction $h(x)$"
CLASS_COLOURS = ("#2143a6", "#b2182b")
# Without its darkest ends, on which the examples would not show.
SIGNED = ListedColormap(colormaps["coolwarm"](np.linspace(0.12, 0.88, 256)), "signed")


def _classes(result: Output) -> list[float]:
    """The two labels of a classification, lower first, and none for a regression."""
    values = sorted(result.examples["label"].unique()) if "label" in result.examples else []
    return values if len(values) == 2 else []


def label_names(result: Output) -> list[str]:
    """Those of several labels."""
    return [
        name.removeprefix("label_") for name in result.examples.columns if name.startswith("label_")
    ]


def _chosen(result: Output, output: str | None) -> str | None:
    """Of several labels, the one that a colour shows."""
    names = label_names(result)
    if output is not None and names:
        require_choice("output", output, names)
    elif output is not None:
        raise ValueError("output chooses among several labels, which this case does not have")
    return output or next(iter(names), None)


def _values(frame: PredictionFrame, output: str | None) -> Array:
    return frame.values if output is None else frame.values[..., frame.outputs.index(output)]


def _label_column(output: str | None) -> str:
    return "label" if output is None else f"label_{output}"


def _draw_boundary(axes: Axes, frame: PredictionFrame, classes: list[float]) -> bool:
    score = (frame.values - np.mean(classes)) / (classes[1] - classes[0])
    return outputs.draw_boundaries(axes, frame.axes, [score, 0 * score])


def _draw_classes(axes: Axes, result: Output, classes: list[float], alpha: float) -> None:
    looks = {y: {"color": colour} for y, colour in zip(classes, CLASS_COLOURS, strict=True)}
    outputs.draw_examples(axes, result.examples, "label", looks, alpha)


def _label_axes(axes: Axes, result: Output) -> None:
    inputs, label = labels.data_names(result)
    axes.set(xlabel=inputs[0], ylabel=inputs[1] if len(inputs) == 2 else label)
    axes.set_box_aspect(1)
    if len(inputs) == 2 and result.case["data"]["type"] != "csv":
        set_equal_scales(axes)


def prediction_colours(results: Sequence[Output], output: str | None = None) -> Colours | None:
    """One scale for all times, centred on the decision boundary.

    One input needs none, and nor do the classes of the softmax loss.
    """
    results = [r for r in results if "x_2" in r.examples and "class" not in r.examples]
    if not results:
        return None
    chosen = [(result, _chosen(result, output)) for result in results]
    values = np.concatenate(
        [_values(run.predictions[k], name).ravel() for run, name in chosen for k in (0, -1)]
    )
    if classes := _classes(results[0]):
        middle = float(np.mean(classes))
        reach = max(float(np.abs(values - middle).max()), 1e-6 * (classes[1] - classes[0]))
        return Colours(Normalize(middle - reach, middle + reach), SIGNED, PREDICTION)
    values = np.concatenate([values, *(run.examples[_label_column(name)] for run, name in chosen)])
    title = (
        PREDICTION if (name := chosen[0][1]) is None else f"prediction of {labels.literal(name)}"
    )
    return Colours(Normalize(values.min(), values.max()), "viridis", title)


def draw_prediction(
    axes: Axes,
    result: Output,
    time: float,
    colours: Colours | None,
    colour: ColorType | None = None,
    output: str | None = None,
) -> Artist:
    """`colours` are for two inputs, and `colour` is that of the curve over one."""
    examples, frame = result.examples, result.predictions.at(time)
    drawn: Artist
    chosen = _chosen(result, output)
    if "class" in examples:
        drawn = outputs.draw_class_prediction(axes, examples, frame)
    elif frame.outputs and len(frame.axes) == 1:
        drawn = outputs.draw_labels(axes, examples, [output] if output else frame.outputs, frame)
    elif colours is None or len(frame.axes) == 1:
        axes.scatter(examples["x_1"], examples["label"], s=5, color="0.65", lw=0, label="data")
        colour = CLASS_COLOURS[1] if colour is None else colour
        (drawn,) = axes.plot(frame.axes[0], frame.values, color=colour, label="$h(x)$")
    else:
        norm, cmap = colours.norm, colours.cmap
        drawn = axes.pcolormesh(
            *frame.axes,
            _values(frame, chosen).T,
            norm=norm,
            cmap=cmap,
            shading="gouraud",
            rasterized=True,
        )
        if classes := _classes(result):
            _draw_boundary(axes, frame, classes)
            _draw_classes(axes, result, classes, alpha=0.7)
        else:
            # The rows are an even sequence, whose start lies in stripes. A small panel gets fewer.
            room = size_factor(axes)
            some = examples.sample(min(len(examples), int(300 * room)), random_state=0)
            x, y, values = (some[name] for name in ("x_1", "x_2", _label_column(chosen)))
            look: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.3 * room}
            axes.scatter(x, y, 9 * room**1.5, values, norm=norm, cmap=cmap, **look)
    _label_axes(axes, result)
    if "class" in examples and isinstance(drawn, Line2D):
        axes.set_ylabel("probability")
    if isinstance(drawn, Line2D):
        legends.show(axes)
    return drawn


def _draw_centres(axes: Axes, result: Output, label: float, colour: str) -> None:
    """The centres of a class's components, and the polygon that they span."""
    components = result.case["data"].get("components", [])
    centres = np.array([part["mean"] for part in components if part["label"] == label])
    if len(centres) > 2:
        outline = centres[ConvexHull(centres, qhull_options="QJ").vertices]
        axes.fill(*outline.T, fill=False, edgecolor=colour, linewidth=0.8, linestyle="--")
    if len(centres) > 0:
        axes.scatter(centres[:, 0], centres[:, 1], s=70, color=colour, edgecolors="white", zorder=3)


def can_show(result: Output) -> bool:
    """Whether there are frames of the prediction, over inputs that fit in a plane."""
    return bool(result.predictions) and "x_3" not in result.examples


def require_data(result: Output) -> None:
    if "data" not in result.case:
        raise ResultError(f"the case in {result.folder} has no data, and so no prediction")
    if not can_show(result):
        raise ResultError(
            f"{result.folder} has no frames of the prediction over one or two inputs. "
            "For other rows there is `predict`"
        )


def draw_predictions(
    panels: Sequence[Axes],
    shown: Sequence[tuple[Output, float, str]],
    options: Options,
    colour: ColorType | None = None,
    colorbar: bool = True,
    output: str | None = None,
) -> list[Artist]:
    """A panel for each result, time and name. The risks get a line of their own if they need it."""
    titles = [(labels.titled(name, run, t), labels.risk_at(run, t)) for run, t, name in shown]
    if colours := prediction_colours(list(dict.fromkeys(run for run, _, _ in shown)), output):
        norm = colours.norm if options.clim is None else Normalize(options.clim[0], options.clim[1])
        colours = replace(colours, norm=norm, cmap=options.cmap or colours.cmap)
    pairs = zip(panels, shown, strict=True)
    drawn = [draw_prediction(axes, run, t, colours, colour, output) for axes, (run, t, _) in pairs]
    for separator in (", ", "\n"):
        texts = [axes.set_title(separator.join(t)) for axes, t in zip(panels, titles, strict=True)]
        if all(text.get_window_extent().width <= 1.05 * panels[0].bbox.width for text in texts):
            break
    # A title that is still too wide would go under the colour bar, which hides its error's digit.
    for text in texts:
        if text.get_window_extent().width > 1.15 * panels[0].bbox.width:
            text.set_text(text.get_text().replace(" ±", "\n±"))
    add_bar(panels, colours if colorbar else None)
    return drawn


def prediction(
    source: Source,
    times: float | Sequence[float] | None = None,
    *,
    ax: Axes | Iterable[Any] | None = None,
    clim: Sequence[float] | None = None,
    cmap: str | Colormap | None = None,
    color: ColorType | None = None,
    colorbar: bool = True,
    label: str | Sequence[str] | None = None,
    output: str | None = None,
) -> Any:
    """h(x) over the data, for each run at each of the times (the last), on one colour scale.

    `label` names each run in the titles. Returns a `QuadMesh`, or for one input a line in `color`:
    one for one axes, and a list for an array of axes. Of several labels, `output` names the one to
    draw, which over two inputs is otherwise the first.
    """
    options = Options.among(locals())
    runs = runs_of(source, "a prediction")
    for run in runs:
        require_data(run)
    shown = [
        (run, float(time), name)
        for run, name in zip(runs, legends.titles(runs, label), strict=True)
        for time in options.times or run.predictions.times[-1:]
    ]
    drawn = draw_predictions(axes_list(ax, len(shown)), shown, options, color, colorbar, output)
    return drawn[0] if ax is None or isinstance(ax, Axes) else drawn


def data(source: Source, *, ax: Axes | None = None, output: str | None = None) -> list[Collection]:
    """A sample of the data with the last decision boundary, as in the paper's Figure 1."""
    result = single(source, "a panel of the data")
    require_data(result)
    axes = ax or pyplot.gca()
    earlier = len(axes.collections)
    examples = result.examples
    classes = _classes(result)
    chosen = _chosen(result, output)
    if "class" in examples:
        outputs.draw_class_data(axes, examples, result.predictions[-1])
    elif chosen and "x_2" not in examples:
        outputs.draw_labels(axes, examples, [output] if output else label_names(result))
        legends.show(axes)
    elif "x_2" not in examples:
        axes.scatter(examples["x_1"], examples["label"], s=8, linewidths=0)
    elif not classes:
        values = examples[_label_column(chosen)]
        dots = axes.scatter(examples["x_1"], examples["x_2"], 8, values, linewidths=0)
        title = labels.literal(chosen) if chosen else labels.data_names(result)[1]
        axes.figure.colorbar(dots, ax=axes, label=title, shrink=0.85)
    else:
        _draw_classes(axes, result, classes, alpha=0.35)
        keys: list[Line2D] = []
        for label, colour in zip(classes, CLASS_COLOURS, strict=True):
            _draw_centres(axes, result, label, colour)
            keys.insert(0, legends.key(f"$y = {label:g}$", color=colour, marker="o", ls=""))
        if result.predictions and _draw_boundary(axes, last := result.predictions[-1], classes):
            name = f"boundary at $t$ = {last.time:g}"
            keys.append(legends.key(name, color="black", linewidth=0.9))
        axes.legend(
            handles=keys, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False
        )
    _label_axes(axes, result)
    return list(axes.collections[earlier:])
