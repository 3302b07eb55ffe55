"""Analysis from Python, with results that can be plotted, shown in a notebook and saved."""

import inspect
from functools import lru_cache
from typing import Any

from mien.analysis import analyzer
from mien.report.result import Result

_SETTINGS = inspect.signature(analyzer.Analyzer).parameters.keys() - {"transcript"}


class Analyzer(analyzer.Analyzer):
    """Loads a model once, for any number of recordings."""

    def analyze(self, source: Any = None, progress: analyzer.Progress | None = None, **given: Any) -> Result:
        return Result.of(super().analyze(source, progress, **given))

    analyze.__doc__ = analyzer.Analyzer.analyze.__doc__


def analyze(source: Any = None, **options: Any) -> Result:
    """Read who showed what when, in a file, an array, a stream or `text`.

    It takes the options of both `Analyzer` and `Analyzer.analyze`.
    """
    settings = {name: options.pop(name) for name in _SETTINGS & options.keys()}
    return (Analyzer(**settings) if settings else _default()).analyze(source, **options)


@lru_cache(maxsize=1)
def _default() -> Analyzer:
    return Analyzer()
