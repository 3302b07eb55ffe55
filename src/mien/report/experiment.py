"""An experiment's tables, and the page of its recipe's output."""

from pathlib import Path

from mien.report.scores import write_scores
from mien.tables import write_table
from mien.training.experiments.summary import Summary


def write_experiment(summary: Summary, folder: Path) -> None:
    write_table(summary.scores.round(6), folder / "scores.csv")
    write_table(summary.predictions.round(6), folder / "predictions.csv")
    if len(summary.comparisons):
        write_table(summary.comparisons.round(6), folder / "comparisons.csv")
    else:
        (folder / "comparisons.csv").unlink(missing_ok=True)
    write_scores(summary.output, folder / "output")
