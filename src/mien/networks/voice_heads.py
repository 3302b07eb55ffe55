"""Linear heads on a frozen speech encoder's layers, made to hold on corpora that they never met.

Whether any emotion is shown, and which one, are separate ridge regressions. So speech that is known only
to be "not neutral" can teach the first, and doubt between two emotions does not end in neutral. Shouting and
quiet sadness lie on either side of neutral, so the first is the highest of one regression for each emotion.

With the task `style` (Ryumina et al. 2023), a third tells acted speech from everyday talk. The encoder's own
head learnt from actors, so it has more say in speech that sounds like theirs, and emotion is likelier there.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.errors import MienError
from mien.labels import EMOTIONS, NEUTRAL, SENTIMENT_OF, SENTIMENTS
from mien.networks.emotion_fusion import DOUBT, label_logits
from mien.networks.inputs import Standardiser
from mien.networks.ridge import corpus_offsets, regressed
from mien.networks.streams import Heads, Outputs, Shapes, Streams, Tasks, TrainingData

SHOWN, STYLE = "shown", "style"
USUAL_FRAMES = 62  # 2.5 s of speech
# A corpus counts as its number of samples to this power, so that large ones do not drown the small.
CORPUS_POWER = 0.3
# Sighs and sobs are harder to tell from laughs than speech is, so the laughs' own corpus counts for more.
HARD_NEGATIVES = 6
# Speech counts as acted above this score for the first style, with this many logits per unit of score.
ACTED_FROM, ACTED_SLOPE = 0.75, 12.0
# In acted speech, what is added to the score of `shown`, and what each of the encoder's logits adds.
ACTED_LEAN, ENCODER_LEAN = 0.06, 0.03


class VoiceHeads(nn.Module):
    """Takes STAGE.layers, which must end with that stage's own emotion logits and its number of frames.

    Parameters
    ----------
    components
        How many principal components the regressions see.
    penalty, blindness
        As for `Ridge`, but `penalty` is for each sample.
    encoder_share
        The weight of the encoder's own log-probabilities beside the scores for which emotion it is.
        It rises to `acted_share` in acted speech, which must be the first label of `style`.
    sharpness
        What turns those scores into logits.
    decisions
        Binary task -> the score, from 0 to 1, at which it says yes, and the logits per unit of score.
    """

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        kinds: Mapping[str, str],
        components: int = 450,
        penalty: float = 15.0,
        blindness: float = 30.0,
        encoder_share: float = 0.06,
        acted_share: float = 0.16,
        sharpness: float = 2.0,
        decisions: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        super().__init__()
        if tasks.get("emotion") != len(EMOTIONS) or kinds.get(SHOWN) != "binary":
            raise MienError(f"voice-heads needs the six emotions as a task, and the binary task '{SHOWN}'.")
        ((width,),) = shapes.values()
        self.width, self.kinds, self.decisions = width - len(EMOTIONS) - 1, kinds, decisions or {}
        self.components, self.penalty, self.blindness = components, penalty, blindness
        self.encoder_share, self.acted_share, self.sharpness = encoder_share, acted_share, sharpness
        self.standardise, self.has_sentiment = Standardiser(self.width), "sentiment" in tasks
        regressions = {task: size for task, size in tasks.items() if task != "sentiment"}
        self.heads = Heads(self.width, regressions | {SHOWN: len(EMOTIONS)}).requires_grad_(False)

    def forward(self, streams: Streams) -> Outputs:
        ((values, mask),) = streams.values()
        features = self.standardise(values[..., : self.width], mask)[:, 0]
        encoder_logits, frames = values[:, 0, self.width : -1], values[:, 0, -1:]
        # Training samples have a mean square of 1, and sound unlike any of them has more.
        unfamiliarity = (features**2).mean(-1, keepdim=True).clamp(min=0.5)
        trust = (frames / USUAL_FRAMES / unfamiliarity) ** DOUBT
        outputs, share = self.heads(features), self.encoder_share
        outputs[SHOWN] = outputs[SHOWN].amax(-1, keepdim=True)
        if STYLE in outputs:
            acted = (ACTED_SLOPE * (outputs[STYLE][:, :1] - ACTED_FROM)).sigmoid()
            any_emotion = encoder_logits.sigmoid().sum(-1, keepdim=True).logit(eps=0.01)
            outputs[SHOWN] = outputs[SHOWN] + acted * (ACTED_LEAN + ENCODER_LEAN * any_emotion)
            share = share + acted * (self.acted_share - share)
        for task in (task for task, kind in self.kinds.items() if kind == "binary"):
            decision = {"threshold": 0.5, "slope": 8.0, **self.decisions.get(task, {})}
            outputs[task] = trust * decision["slope"] * (outputs[task] - decision["threshold"])
        if {"laughter", "noise"} <= outputs.keys():
            outputs["laughter"] = torch.minimum(outputs["laughter"], -outputs["noise"])
        scores = outputs["emotion"] + share * functional.logsigmoid(encoder_logits)
        outputs["emotion"] = label_logits(outputs[SHOWN], trust * self.sharpness * scores)
        outputs |= {task: outputs[task].clamp(-1, 1) for task, kind in self.kinds.items() if kind == "value"}
        if self.has_sentiment:
            chances = torch.cat([outputs["emotion"], -outputs[SHOWN]], -1).sigmoid().clamp(min=1e-6)
            grouping = [[SENTIMENT_OF[one] == sign for sign in SENTIMENTS] for one in (*EMOTIONS, NEUTRAL)]
            outputs["sentiment"] = (chances @ chances.new_tensor(grouping)).log()
        return outputs | {"features": scores}

    def fit_closed_form(self, data: TrainingData) -> None:
        batches = list(data.train())
        raw = torch.cat([values[..., : self.width] for one in batches for values, _ in one.streams.values()])
        features = self.standardise.train()(raw, torch.ones_like(raw[..., 0], dtype=torch.bool))[:, 0]
        self.eval()
        _, _, axes = torch.svd_lowrank(features, min(self.components, *features.shape), niter=1)
        projected = features @ axes
        shares, corpora = (
            torch.cat([getattr(one, part) for one in batches]) for part in ("weights", "corpora")
        )
        given = {task: torch.cat([one.targets[task] for one in batches]) for task in self.heads.layers}
        for task, head in self.heads.layers.items():
            targets, weights = given[task], shares if task == SHOWN else torch.ones_like(shares)
            known = targets.sum(-1) > 0 if task == "emotion" else ~targets.isnan().any(-1)
            if not known.any():
                continue
            if task != SHOWN and self.kinds[task] == "binary":
                weights[torch.isin(corpora, corpora[targets[:, 0] > 0])] = HARD_NEGATIVES
            subsets = known & _against_neutral(targets, given["emotion"]) if task == SHOWN else known[None]
            fits = [
                self._solved(task, projected[rows], targets[rows], weights[rows], corpora[rows])
                for rows in subsets
            ]
            slopes, bias = map(torch.cat, zip(*fits, strict=True))
            head.load_state_dict({"weight": slopes @ axes.T, "bias": bias})

    def _solved(
        self, task: str, rows: Tensor, targets: Tensor, shares: Tensor, corpora: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Regress one task.

        For which emotion, each corpus's clips of each weigh the same in all. For other tasks every class
        does, and within it each corpus by its size and share.
        """
        origins, classes = functional.one_hot(corpora).float(), targets
        if task not in ("emotion", STYLE):
            # Most emotions are negative, and would otherwise pull the valence of calm speech below 0.
            classes = torch.cat([targets < 0, targets == 0, targets > 0], -1).float()
        sizes = (origins @ (origins.T @ classes) * classes).sum(-1, keepdim=True)
        if task == "emotion":
            weights = 1 / sizes
        else:
            weights = shares[:, None] * sizes ** (CORPUS_POWER - 1)
            weights = weights / (classes @ (classes.T @ weights)).clamp(min=1e-12)
        weights = weights / weights.mean()
        # Corpora differ in arousal or laughter for good reason, and their differences must stay.
        blindness = self.blindness if task in ("emotion", SHOWN) else 0.0
        invariances = blindness**0.5 * corpus_offsets(rows, classes * weights, origins * weights)
        return regressed(rows, targets, weights, self.penalty * len(rows), invariances)


def _against_neutral(shown: Tensor, emotions: Tensor) -> Tensor:
    """Mark the samples that each emotion's regression learns from, (emotion, sample).

    Those are its own, the neutral ones, and those of an unknown emotion. Sadness goes without the last, since
    what listeners notice in everyday talk is mostly lively.
    """
    lively = torch.tensor([name != "sadness" for name in EMOTIONS], device=shown.device)
    return ((shown == 0) | (emotions > 0) | (emotions.isnan().all(-1, keepdim=True) & lively)).T
