"""What words with no emotion in them cost the reading of a voice."""

from collections.abc import Iterator

import pandas as pd

from benchmarks import inputs
from benchmarks.bench import MIEN, Bench, Row, measure
from benchmarks.cases.features import SENTENCES


def bland(bench: Bench) -> Iterator[Row]:
    """CREMA-D's test actors, with and without the plain sentences that they say."""
    manifest, out = inputs.manifest(bench, "crema-d", "Audio"), bench.folder()
    table = pd.read_csv(manifest)
    codes = table["path"].str.extract(r"\d_([A-Z]{3})_[A-Z]{3}_", expand=False)
    table.assign(text=codes.map(SENTENCES) + ".").to_csv(manifest, index=False)
    measure(*MIEN, "evaluate", "default", manifest, "-o", out)
    scores = pd.read_csv(out / "scores.csv").query("group.isna() and task == 'emotion' and metric == 'uar'")
    alone, both = 100 * scores.set_index("signal")["value"][["voice", "all"]]
    detail = f"{alone:.1f}% by voice, {both:.1f}% with words"
    yield Row("UAR that bland words cost a voice", alone - both, "points", detail, most=1)


CASES = {"bland": bland}
