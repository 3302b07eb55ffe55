"""What `mien.analyze` and `mien.load` give."""

import html
from collections.abc import Iterable, Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mien.analysis import people
from mien.analysis.findings import Findings
from mien.analysis.stored import read_findings, write_findings
from mien.report import exports
from mien.report.page import report_html, write_report
from mien.report.plot import plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOTEBOOK_FRAME = (
    '<iframe title="mien report" sandbox="allow-scripts" srcdoc="{page}" '
    'style="width: 100%; height: 640px; border: 0; resize: vertical"></iframe>'
)


class Result(Findings):
    """Findings that can be plotted, shown in a notebook and saved."""

    @classmethod
    def of(cls, findings: Findings) -> Self:
        return cls(**{field.name: getattr(findings, field.name) for field in fields(findings)})

    def rename(self, names: Mapping[str, str]) -> Self:
        """Give a copy in which people have new names."""
        return self.of(people.rename(self, names))

    def merge(self, into: Mapping[str, str]) -> Self:
        """Give a copy in which each key is part of the person that it maps to."""
        return self.of(people.merge(self, into))

    def leave_out(self, *persons: str) -> Self:
        """Give a copy without these people."""
        return self.of(people.leave_out(self, persons))

    def plot(self, task: str | None = None) -> "Figure":
        """Draw each person's readings through time, for the model's first task unless one is named."""
        return plot(self, task)

    def save(
        self, folder: str | PathLike[str], export: str | Iterable[str] = (), shareable: bool = False
    ) -> Path:
        """Write the folder that `mien analyze` writes for a recording. Returns the report's path."""
        kinds = exports.parse_kinds(export)
        write_findings(self, Path(folder))
        exports.export(self, kinds, Path(folder))
        return write_report(self, Path(folder), shareable)

    def __repr__(self) -> str:
        columns = [
            name for name in self.summary if name in ("person", "seconds", "signals", *self.model.tasks)
        ]
        table = self.summary[columns].to_string(index=False, float_format="{:.2f}".format)
        lines = [table] if len(self.summary) else self.gaps["reason"].unique().tolist()
        return "\n".join([f"{self.recording} ({self.duration:.1f} s)", *lines, *self.notes])

    def _repr_html_(self) -> str:
        return NOTEBOOK_FRAME.format(page=html.escape(report_html(self).decode()))


def load(folder: str | PathLike[str]) -> Result:
    """Open one recording's folder, as written by `mien analyze` or `Result.save`."""
    return Result.of(read_findings(Path(folder)))
