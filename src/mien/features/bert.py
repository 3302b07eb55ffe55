"""BERT's embeddings of utterances and of words, and Sentence-BERT's of utterances."""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain, pairwise

import numpy as np

from mien.features.batches import equal_lengths
from mien.features.catalogue import Extractor, FeatureSet
from mien.features.frozen import frozen, pretrained
from mien.speech.transcript import Cue, timed_words
from mien.tracks import Array, Track

BERT = "google-bert/bert-base-multilingual-cased"
SENTENCE_BERT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NEEDS = "features extra; text or a transcript; downloads the model"
BATCH_TOKENS = 1024
CONTEXT_WORDS = 100

Transcripts = Sequence[Sequence[Cue]]


class TextEncoder:
    """Gives each token the mean of a model's last few layers."""

    def __init__(self, model: str, layers: int, device: str) -> None:
        with pretrained(model):
            import torch
            from transformers import AutoModel, AutoTokenizer

            self.tokenizer = AutoTokenizer.from_pretrained(model)
            network = AutoModel.from_pretrained(model, output_hidden_states=True, dtype=torch.float32)
        self.width: int = network.config.hidden_size
        # RoBERTa counts two positions that no token can take.
        self.longest: int = min(self.tokenizer.model_max_length, network.config.max_position_embeddings - 2)
        self.states = frozen(
            network, device, lambda output: torch.stack(output.hidden_states[-layers:]).mean(0)
        )

    def tokens(self, texts: Sequence[str], longest: int = 512) -> list[tuple[int, ...]]:
        encoded = self.tokenizer(list(texts), truncation=True, max_length=min(longest, self.longest))
        return [tuple(ids) for ids in encoded.input_ids]

    def means(self, texts: Sequence[tuple[int, ...]]) -> Array:
        """Average over each text's tokens. A text that repeats is embedded once."""
        rows = {tokens: row for row, tokens in enumerate(dict.fromkeys(texts))}
        distinct = list(rows)
        means = np.zeros((len(distinct), self.width), np.float32)
        for batch in equal_lengths(distinct, BATCH_TOKENS):
            means[batch] = self.states(np.array([distinct[row] for row in batch])).mean(axis=1)
        return means[[rows[tokens] for tokens in texts]]

    def words(self, passages: Sequence[Sequence[str]]) -> Array:
        """Average over each word's tokens, read within its passage. A word with no token is NaN."""
        if not passages:
            return np.zeros((0, self.width), np.float32)
        encoded = self.tokenizer(passages, is_split_into_words=True, truncation=True, max_length=self.longest)
        firsts = [0, *accumulate(map(len, passages))]
        sums, counts = np.zeros((firsts[-1], self.width), np.float32), np.zeros((firsts[-1], 1), np.float32)
        for batch in equal_lengths(encoded.input_ids, BATCH_TOKENS):
            states = self.states(np.array([encoded.input_ids[row] for row in batch]))
            for row, tokens in zip(batch, states, strict=True):
                for word, token in zip(encoded.word_ids(row), tokens, strict=True):
                    if word is not None:
                        sums[firsts[row] + word] += token
                        counts[firsts[row] + word] += 1
        return sums / np.where(counts, counts, np.nan)


def as_tracks(transcripts: Transcripts, values: Array) -> list[Track]:
    """Share out a row of values for each cue, a track for each transcript."""
    starts, ends = np.array([(cue.start, cue.end) for cue in chain(*transcripts)], float).reshape(-1, 2).T
    whole = Track(starts, ends, values, ~np.isnan(values.sum(axis=tuple(range(1, values.ndim)))))
    return [whole.take(slice(*edges)) for edges in pairwise([0, *accumulate(map(len, transcripts))])]


def by_utterance(embed: Callable[[Sequence[str]], Array]) -> Extractor:
    def compute(transcripts: Transcripts) -> list[Track]:
        return as_tracks(transcripts, embed([cue.text for cue in chain(*transcripts)]))

    return Extractor(compute)


def load_bert(model: str = BERT, layers: int = 4, device: str = "") -> Extractor:
    encoder = TextEncoder(model, layers, device)
    return by_utterance(lambda texts: encoder.means(encoder.tokens(texts)))


def load_sentence_bert(model: str = SENTENCE_BERT, device: str = "") -> Extractor:
    return load_bert(model, layers=1, device=device)


def load_words(model: str = BERT, layers: int = 4, device: str = "") -> Extractor:
    encoder = TextEncoder(model, layers, device)

    def compute(transcripts: Transcripts) -> list[Track]:
        said = [[word.text for word in timed_words([cue])] for cue in chain(*transcripts)]
        passages = [
            words[at : at + CONTEXT_WORDS] for words in said for at in range(0, len(words), CONTEXT_WORDS)
        ]
        tracks = as_tracks([timed_words(cues) for cues in transcripts], encoder.words(passages))
        # The words of overlapping cues interleave.
        return [track.take(np.argsort(track.starts, kind="stable")) for track in tracks]

    return Extractor(compute)


UTTERANCES = FeatureSet("BERT of each utterance", "words", "cues", (768,), load_bert, NEEDS)
WORDS = FeatureSet("BERT of each word, in its context", "words", "cues", (768,), load_words, NEEDS)
SBERT = FeatureSet("Multilingual Sentence-BERT", "words", "cues", (384,), load_sentence_bert, NEEDS)
