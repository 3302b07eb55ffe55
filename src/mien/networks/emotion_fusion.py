"""Calibration and fusion that keep "is any emotion shown" apart from "which one"."""

from collections.abc import Collection, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.networks.evidence import Evidence
from mien.networks.streams import Outputs, Shapes, Stream, Streams, Tasks, masked_mean
from mien.tracks import TrackName

FULL_WINDOW = 20  # frames
# Logits grow with this power of the amount of signal, as fitted for speech on corpora that were left out.
DOUBT = 0.2
# At 0, signals name the emotion by the product rule (Kittler et al. 1998), and at 1 in proportion to what
# they show. Between, a faint expression still counts, and a resting face seldom renames a voice's emotion.
SAY_POWER = 0.25


def label_logits(shown: Tensor, which: Tensor) -> Tensor:
    """Give each label's logit from the logit that any is shown, (batch, 1), and those of which it is."""
    probabilities = (shown.sigmoid() * which.softmax(-1)).clamp(1e-6, 1 - 1e-6)
    return probabilities.log() - (1 - probabilities).log()


class EmotionEvidence(nn.Module):
    """What one signal says for any emotion being shown, and for each emotion if one is.

    A signal that is `calibrated` already has no bias, and slopes below 1. Dev is easier than what users
    bring, and would otherwise make the fusion surer than its signals, or turn two calm ones into an emotion.
    """

    def __init__(self, labels: int, calibrated: bool, one_sided: bool, flicker: float) -> None:
        super().__init__()
        self.calibrated, self.one_sided, self.flicker = calibrated, one_sided, flicker
        self.raw_slopes = nn.Parameter(torch.zeros(3))  # for an emotion, against one, and for which
        self.bias = nn.Parameter(torch.zeros(1 + labels), requires_grad=not calibrated)

    def forward(self, logits: Stream) -> tuple[Tensor, Tensor, Tensor]:
        """Give the two, and how much say the signal has in which emotion it is."""
        total = logits.values.sigmoid().sum(-1, keepdim=True).clamp(1e-3, 1 - 1e-3)
        odds, mask = total.log() - (1 - total).log(), logits.mask  # (batch, time, 1) and (batch, time)
        changes = masked_mean((odds[:, 1:] - odds[:, :-1]).abs(), mask[:, 1:] & mask[:, :-1])
        shown, say = masked_mean(odds, mask) - self.flicker * changes, masked_mean(total, mask)
        # A step that shows nothing cannot say which emotion it is.
        which = masked_mean(total * functional.logsigmoid(logits.values), mask) / say.clamp(min=1e-3)
        slopes = self.raw_slopes.sigmoid() if self.calibrated else self.raw_slopes.exp()
        if self.one_sided:
            shown, say = shown.relu(), (2 * say - 1).relu()
        shown = slopes[0] * shown.relu() - slopes[1] * (-shown).relu() + self.bias[:1]
        return shown, slopes[2] * which + self.bias[1:], say


class EmotionFusion(nn.Module):
    """Fuses inputs named STAGE.TASK, task by task. With one signal it is a calibration.

    A multi-label task's signals add up their evidence that anything is shown. The more one shows, the more
    say it has in which label it is. Tasks of classes add up as in `EvidenceFusion`. Values, which run from -1
    to 1, take a weighted mean.

    Parameters
    ----------
    one_sided
        Stages whose neutral reading counts for nothing, as plain words say nothing of how they were spoken.
        They can tip a calm row only to their own emotion, so kind words never make a stern face angry.
    flicker
        How much of the mean change from step to step is taken off the logit that anything is shown. An
        expression is held, while the shapes of talking come and go.
    video_offset, video_trust
        For a face that was learnt from stills. In a window of several frames, the first is added to the logit
        that anything is shown, and the second scales all logits, less so with few frames.
    video_calm_trust
        Takes the place of `video_trust` for a reading of neutral, if given. A face that talks often looks
        blank while the person shows an emotion.
    """

    def __init__(
        self,
        shapes: Shapes,
        tasks: Tasks,
        kinds: Mapping[str, str],
        one_sided: Collection[str] = (),
        flicker: float = 0.0,
        video_offset: float = 0.0,
        video_trust: float = 1.0,
        video_calm_trust: float | None = None,
    ) -> None:
        super().__init__()
        self.names = {task: [name for name in shapes if TrackName.parse(name).task == task] for task in tasks}
        self.kinds, self.video_offset, self.video_trust = kinds, video_offset, video_trust
        self.video_calm_trust = video_trust if video_calm_trust is None else video_calm_trust
        self.heads, self.log_weights = nn.ModuleDict(), nn.ParameterDict()
        for task, names in self.names.items():
            share, alone = len(names) ** -0.5, len(names) == 1
            if kinds[task] == "value":
                self.log_weights[task] = nn.Parameter(torch.zeros(len(names)))
            elif kinds[task] == "multilabel":
                self.heads[task] = nn.ModuleList(
                    EmotionEvidence(
                        tasks[task], not alone, TrackName.parse(name).source in one_sided, flicker
                    )
                    for name in names
                )
            else:
                self.heads[task] = nn.ModuleList(Evidence(tasks[task], share, alone, 0, False) for _ in names)

    def forward(self, streams: Streams) -> Outputs:
        outputs = {}
        for task, names in self.names.items():
            given = [streams[name] for name in names]
            if self.kinds[task] == "value":
                present = torch.stack([mask.any(1) for _, mask in given], -1)
                weights = self.log_weights[task].exp() * present  # (batch, signal)
                values = torch.cat([masked_mean(*stream) for stream in given], -1)
                mean = (weights * values).sum(-1, keepdim=True) / weights.sum(-1, keepdim=True).clamp(
                    min=1e-9
                )
                outputs[task] = mean.clamp(-1, 1)
                continue
            evidence = [head(stream) for head, stream in zip(self.heads[task].children(), given, strict=True)]
            if self.kinds[task] == "multilabel":
                shown, which, says = map(torch.stack, zip(*evidence, strict=True))
                one_sided = torch.tensor([head.one_sided for head in self.heads[task].children()])
                outputs[task] = self._labels(shown, which, says, one_sided.to(shown.device), given[0].mask)
            else:
                outputs[task] = torch.stack(evidence).sum(0)
        return {"features": torch.cat(list(outputs.values()), -1)} | outputs

    def _labels(self, shown: Tensor, each: Tensor, says: Tensor, one_sided: Tensor, mask: Tensor) -> Tensor:
        """The first three are (signal, batch, ...), and `one_sided` is (signal,)."""
        says = says / says.amax(0).clamp(min=1e-6)
        says = torch.where(one_sided[:, None, None], says, says.clamp(min=1e-12) ** SAY_POWER)
        which = (each * says).sum(0)
        outvoted = one_sided[:, None] & (each.argmax(-1) != which.argmax(-1))  # (signal, batch)
        shown = shown.masked_fill(outvoted[..., None], 0).sum(0)
        if (self.video_offset, self.video_trust, self.video_calm_trust) != (0, 1, 1):
            frames = mask.float().sum(1, keepdim=True)
            amount, moved = (frames / FULL_WINDOW).clamp(max=1) ** DOUBT, shown + self.video_offset
            trusted = torch.where(moved > 0, self.video_trust, self.video_calm_trust) * amount * moved
            shown = torch.where(frames > 1, trusted, shown)
            which = torch.where(frames > 1, self.video_trust * amount * which, which)
        return label_logits(shown, which)
