"""A result as a Matplotlib figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mien.analysis.result import Result
from mien.errors import MienError, needs_extra
from mien.labels import FACE_MEASURES, MEASURES
from mien.models.description import Task
from mien.report.legend import DARK, Legend, legends
from mien.report.stretches import runs, stretches

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DASHES = ("-", "--", "-.", ":")
# Matplotlib's time for sharing axes, and for laying them out, grows with the square of the panels.
MOST_LINKED = 16


def plot(result: Result, task: str | None = None) -> "Figure":
    """Draw a panel for each person: a task or a measure through time, or as bars where there is no time."""
    with needs_extra("report"):
        from matplotlib import pyplot

    # A face's measures run from 0 to 1, and are drawn on that whole scale.
    kinds = dict.fromkeys(MEASURES, Task("value")) | dict.fromkeys(FACE_MEASURES, Task("binary"))
    measures = {
        name: kinds[name] for name in kinds if name in result.timeline and name not in result.model.tasks
    }
    known = {legend.name: legend for legend in legends({**result.model.tasks, **measures})}
    legend = known.get(task or next(iter(known)))
    if legend is None:
        raise MienError(f"There is no task or measure called {task!r}. Choose from {', '.join(known)}.")
    people = result.summary["person"].tolist()
    count = max(len(people), 1)
    layout: dict[str, Any] = {"sharex": True, "sharey": True, "layout": "constrained"}
    if count > MOST_LINKED:
        margins = {"left": 0.08, "right": 0.85, "bottom": 0.3 / count, "top": 1 - 0.2 / count, "hspace": 0.5}
        layout = {"gridspec_kw": margins}
    figure, panels = pyplot.subplots(count, squeeze=False, figsize=(10, 0.9 + 2 * count), **layout)
    for person, axes in zip(people, panels[:, 0], strict=False):
        rows = result.timeline[result.timeline["person"] == person]
        (_curves if result.duration else _bars)(axes, rows, legend)
        axes.set_title(person, loc="left", parse_math=False)
        axes.set_ylabel(legend.name)
        axes.spines[["top", "right"]].set_visible(False)
    if not people:
        panels[0, 0].set_title("Nobody was seen or heard", loc="left")
    elif result.duration:
        panels[-1, 0].set_xlabel("seconds")
        pyplot.setp(panels, xlim=(0, result.duration))
    limits = np.array([axes.get_ylim() for axes in panels.flat if axes.dataLim.height >= 0] or [(0, 1)])
    pyplot.setp(panels, ylim=(limits.min(), limits.max()))
    if people and result.duration and len(legend.values) > 1:
        figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


def _curves(axes: "Axes", rows: pd.DataFrame, legend: Legend) -> None:
    from matplotlib.patheffects import withStroke

    spans = stretches(rows)
    # A line steps from stretch to stretch, and a NaN breaks it wherever the person is absent.
    breaks = 2 * (np.flatnonzero(spans[1:, 0] > spans[:-1, 1]) + 1)
    times = np.insert(spans.ravel(), breaks, np.nan)
    outline = [withStroke(linewidth=2.6, foreground=DARK, alpha=0.3)]
    for index, value in enumerate(legend.values):
        heights = np.insert(rows[value.column].to_numpy(float).repeat(2), breaks, np.nan)
        colour, dashes = legend.paints[value.label][0], DASHES[index % len(DASHES)]
        axes.plot(times, heights, dashes, color=colour, label=value.label, path_effects=outline)
    if legend.bounded:
        axes.set(ylim=(0, 1.14), yticks=(0, 0.5, 1))
    for found in runs(rows, legend).values() if legend.labelled else ():
        blocks = [(run.start, run.end - run.start) for run in found]
        axes.broken_barh(blocks, (1.04, 0.1), color=[legend.paints[run.text][0] for run in found])


def _bars(axes: "Axes", rows: pd.DataFrame, legend: Legend) -> None:
    labels = [value.label for value in legend.values]
    heights = [rows[value.column].mean() for value in legend.values]
    axes.bar(labels, heights, color=[legend.paints[label][0] for label in labels])
