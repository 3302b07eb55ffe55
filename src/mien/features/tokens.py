"""Words as the token ids of a text network."""

from collections.abc import Sequence

import numpy as np

from mien.errors import MienError
from mien.features.catalogue import Extractor, FeatureSet
from mien.tracks import Array

LENGTH = 64


def load(tokenizer: str = "", length: int = LENGTH) -> Extractor:
    from tokenizers import Tokenizer

    try:
        splitter = Tokenizer.from_file(tokenizer)
    except Exception as error:  # The library raises nothing narrower.
        raise MienError(
            f"The tokens set cannot read '{tokenizer}' ({error}). Set its `tokenizer` to a tokenizer.json."
        ) from error
    splitter.enable_truncation(length)
    splitter.enable_padding(length=length, pad_id=0)

    def compute(texts: Sequence[str]) -> Array:
        return np.array([splitter.encode(text).ids for text in texts], np.int32)

    return Extractor(compute)


TOKENS = FeatureSet(
    summary="Token ids of each window's words",
    signal="words",
    reads="text",
    shape=(LENGTH,),
    load=load,
    needs="a tokenizer.json",
    ragged=True,
)
