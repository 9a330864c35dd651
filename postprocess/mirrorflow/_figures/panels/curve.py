"""Smooth curves through the rows of a history, however long its steps are."""

from typing import Any

import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

from mirrorflow._types import Array

SAMPLES = 400  # across the axes


def interpolate(x: Array, y: Array, at: Array, slopes: Array | None = None) -> Array:
    """A cubic between each two rows that stays between their values. NaN beside a missing row.

    Known slopes are used where they bracket the rows' own, and are at most three times that, which
    keeps a cubic monotone. Elsewhere they are PCHIP's.
    """
    known = np.isfinite(y) & (np.diff(x, prepend=-np.inf) > 0)
    values = np.interp(at, x, y, left=np.nan, right=np.nan)
    if known.sum() < 2:
        return values
    x, y = x[known], y[known]
    with np.errstate(over="ignore"):  # its harmonic mean of slopes that are nearly zero
        cubic: CubicHermiteSpline[Any] = PchipInterpolator(x, y)
    if slopes is not None:
        slopes, secants = slopes[known], np.diff(y) / np.diff(x)
        ends = np.array([slopes[:-1], slopes[1:]])
        with np.errstate(all="ignore"):
            low, high = np.sort(ends / secants, axis=0)
        fits = (0 <= low) & (low <= 1) & (1 <= high) & (high <= 3)
        trusted = np.append(fits, True) & np.append(True, fits)
        cubic = CubicHermiteSpline(x, y, np.where(trusted, slopes, cubic(x, 1)))
    return np.where(np.isfinite(values), cubic(at), np.nan)


def refined(x: Array) -> Array:
    """The rows' times, with enough others between them for linear and for logarithmic axes."""
    positive = x[x > 0]
    more = [np.linspace(x[0], x[-1], SAMPLES)]
    if len(positive):
        more.append(np.geomspace(positive[0], positive[-1], SAMPLES))
    return np.unique(np.concatenate([x, *more]))


class Curve(Line2D):
    """A line whose data are the rows themselves, and which is drawn smoothly through them."""

    def __init__(self, x: Array, y: Array, slopes: Array | None = None, **style: Any) -> None:
        super().__init__(x, y, **style)
        self._rows = np.array(self.get_xydata())
        self._slopes = slopes

    def values(self, at: Array) -> Array:
        rows = np.asarray(self.get_xydata(), dtype=float)
        x, y = rows.T
        slopes = self._slopes if np.array_equal(rows, self._rows, equal_nan=True) else None
        if self.axes is not None and self.axes.get_yscale() == "log" and (y > 0).all():
            return np.exp(interpolate(x, np.log(y), at, None if slopes is None else slopes / y))
        return interpolate(x, y, at, slopes)

    def draw(self, renderer: RendererBase) -> None:
        x = np.asarray(self.get_xydata(), dtype=float)[:, 0]
        if len(x) < 2 or self.axes is None or not (np.diff(x) >= 0).all():
            return super().draw(renderer)
        at = refined(x)
        smooth = Line2D(at, self.values(at))
        smooth.update_from(self)
        smooth.set(figure=self.figure, gid=self.get_gid(), rasterized=self.get_rasterized())
        smooth.set_markevery(np.searchsorted(at, x)[:: _stride(self)].tolist())
        smooth.draw(renderer)
        self.stale = False
        return None


def _stride(line: Line2D) -> int:
    every = line.get_markevery()
    return every if isinstance(every, int) else 1
