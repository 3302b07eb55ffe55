"""Model + corpora -> scores."""

from mien.training.evaluation.answers import Settings, predict
from mien.training.evaluation.outcome import Evaluation, evaluate
from mien.training.evaluation.predictions import Segments, tabulate
from mien.training.evaluation.scores import compare, score
from mien.training.evaluation.selection import held_out

__all__ = [
    "Evaluation",
    "Segments",
    "Settings",
    "compare",
    "evaluate",
    "held_out",
    "predict",
    "score",
    "tabulate",
]
