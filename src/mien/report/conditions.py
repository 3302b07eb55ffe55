"""Summaries of each person in each event, and of each group of people in each condition."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mien.analysis.columns import DECIMALS, TIME_DECIMALS, readings, summarise, value_columns
from mien.analysis.findings import Findings
from mien.analysis.presence import seconds_within, union
from mien.models.description import Task
from mien.report.events import WHOLE
from mien.report.stretches import presence_of, stretches
from mien.tracks import Array

CHANGE = "change_"
KEYS = ["recording", "person", "group", "event", "start", "end", "seconds"]


def summarise_events(
    recordings: Iterable[tuple[Findings, pd.DataFrame]], tasks: Mapping[str, Task], baseline: str | None
) -> pd.DataFrame:
    """Give a row for each recording's events and each person. One who was absent has no reading."""
    values = value_columns(tasks)
    header = [*KEYS, *readings({column: np.zeros(0) for column in values}, tasks)]
    header += [CHANGE + column for column in values if baseline]
    rows = [row for findings, events in recordings for row in _event_rows(findings, events, baseline)]
    return pd.DataFrame(rows, columns=header)


def summarise_groups(events: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Give each group's mean and standard deviation in each event. A person counts once, however long."""
    names = [prefix + column for prefix in ("", CHANGE) for column in columns if prefix + column in events]
    values = events[names].astype(float).dropna(how="all")
    present = events.loc[values.index]
    weights = values.notna().mul(present["seconds"].replace(0, 1), axis=0)  # A photo takes no time.
    whose = [present[key] for key in ("group", "event", "recording", "person")]
    people = (values * weights).groupby(whose, sort=False).sum() / weights.groupby(whose, sort=False).sum()
    groups = people.groupby(level=["group", "event"], sort=False)
    table = pd.concat([groups.size().rename("people"), groups.mean(), groups.std().add_prefix("sd_")], axis=1)
    return table.round(DECIMALS).reset_index().sort_values("group", kind="stable", ignore_index=True)


def _event_rows(findings: Findings, events: pd.DataFrame, baseline: str | None) -> Iterator[dict[str, Any]]:
    for name in findings.summary["person"]:
        person = _Person(findings, name)
        own = events[events["person"].str.casefold().isin(("", name.casefold()))]
        resting = (
            [(0, math.inf)] if baseline == WHOLE else own.loc[own["event"] == baseline, ["start", "end"]]
        )
        rest = person.during(union(resting))
        for event in own.to_dict("records"):
            row = event | {"person": name} | person.during(np.array([[event["start"], event["end"]]]))
            row["end"] = findings.duration if row["end"] == math.inf else row["end"]
            for column in person.values.keys() & row.keys() & rest.keys():
                row[CHANGE + column] = round(row[column] - rest[column], DECIMALS)
            yield row


class _Person:
    def __init__(self, findings: Findings, name: str) -> None:
        windows = findings.timeline[findings.timeline["person"] == name]
        self.tasks, self.timed = findings.model.tasks, findings.duration > 0
        self.values = {column: windows[column].to_numpy(float) for column in value_columns(self.tasks)}
        self.seconds, self.stretches = windows["seconds"].to_numpy(float), stretches(windows)
        self.presence = presence_of(findings, name)

    def during(self, spans: Array) -> dict[str, Any]:
        """Weigh windows as the summary does, each by the share of its stretch that lies in the spans."""
        seconds = round(float(seconds_within(self.presence, spans).sum()), TIME_DECIMALS)
        if self.timed:
            inside = seconds_within(spans.clip(max=self.stretches.max()), self.stretches)
            weights = self.seconds * inside / np.diff(self.stretches)[:, 0] * (seconds > 0)
        else:
            weights = np.full(len(self.seconds), float((spans[:, 0] <= 0).any()))
        return {"seconds": seconds} | (summarise(self.values, weights, self.tasks) if weights.any() else {})
