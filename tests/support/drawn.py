"""Looks at a figure as a reader would: at the pixels and the texts that were really drawn."""

from itertools import combinations
from unittest import mock

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.text import Text


def texts(figure):
    """Draws the figure, and returns each text on it with its box."""
    found, draw = {}, Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found[text] = Text.get_window_extent(text, renderer)

    with mock.patch.object(Text, "draw", recording):
        figure.canvas.draw()
    return found


def text_faults(figure):
    """Texts that overlap, or that run off the figure."""
    boxes = {text: box.padded(-0.5) for text, box in texts(figure).items()}
    assert boxes
    faults = [(a, b) for a, b in combinations(boxes, 2) if boxes[a].overlaps(boxes[b])]
    return faults + [
        text
        for text, box in boxes.items()
        if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
    ]


def pixels(axes):
    """Red, green and blue from 0 to 1 inside the frame of drawn axes, as [across, up]."""
    image = np.asarray(axes.figure.canvas.buffer_rgba())[::-1, :, :3].swapaxes(0, 1) / 255
    (left, bottom), (right, top) = axes.bbox.padded(-2).get_points().round().astype(int)
    return image[left:right, bottom:top]


def lit(axes):
    """The pixels of a density that differ plainly from zero's black. Notes are grey, and don't."""
    return np.ptp(pixels(axes), axis=-1) > 0.2


def has_colour(axes, colour):
    return np.abs(pixels(axes) - to_rgb(colour)).max(axis=-1) < 0.12


def extent(mask):
    """The shares of the width and of the height that the marked pixels span."""
    return np.ptp(np.argwhere(mask), axis=0) / mask.shape if mask.any() else np.zeros(2)


def planes(figure):
    """The panels over the parameters."""
    return [
        axes
        for axes in figure.axes
        if "$t$ =" in axes.get_title() and "risk" not in axes.get_title()
    ]


def notes(axes):
    return " ".join(text.get_text().replace("\n", " ") for text in axes.texts)
