"""Give a batch of speech other lengths, speeds, rooms, noises and channels.

Every class gets the same range of each, so that none can be told by its microphone or its length.
"""

import torch
from torch import Tensor
from torch.nn import functional

from mien.networks.streams import sample_counts
from mien.speech.activity import RATE

LOUDNESS = 0.1
SECONDS = (2.0, 2.0, 2.0, 2.5, 2.5, 3.0, 4.0)


def augment_voice(speech: Tensor, partners: Tensor, strength: float, noises: Tensor | None) -> Tensor:
    """`speech` is (batch, sample), padded with zeros; `partners` gives each row one with the same label."""
    length = int(RATE * SECONDS[int(torch.randint(len(SECONDS), ()))])
    speech, heard = _recut(speech, partners, length, strength)
    speech = _levelled(_mixed(speech, _reverberant(speech), 0.25 * strength), heard)
    speech = _mixed(speech, speech + _noise(speech, heard, noises), 0.5 * strength)
    speech = _levelled(_mixed(speech, _filtered(speech), 0.6 * strength), heard)
    speech = _mixed(speech, torch.tanh(speech * _uniform(speech, 2, 12)), 0.1 * strength)
    return _levelled(_mixed(speech, _telephoned(speech), 0.3 * strength), heard)


def _recut(speech: Tensor, partners: Tensor, length: int, strength: float) -> tuple[Tensor, Tensor]:
    """Follow some clips with their partner, then read a stretch of `length` at another speed."""
    counts = sample_counts(speech)[:, None]
    total = counts + counts[partners] * (_uniform(speech, 0, 1) < 0.25 * strength)
    speed = _mixed(torch.ones_like(speech[:, :1]), 1 + strength * _uniform(speech, -0.1, 0.1), 0.6)
    start = _uniform(speech, 0, 1) * (total - length * speed).clamp(min=0.1 * RATE).minimum(0.4 * total)
    times = start + speed * torch.arange(length, device=speech.device)
    both = torch.cat([speech, speech[partners]], dim=1)

    def at(index: Tensor) -> Tensor:
        index = torch.where(index < counts, index, index - counts + speech.shape[1])
        return both.gather(1, index.clamp(max=both.shape[1] - 1))

    heard = times < total - 1
    return torch.lerp(at(times.long()), at(times.long() + 1), times.frac()) * heard, heard


def _reverberant(speech: Tensor) -> Tensor:
    times = torch.arange(RATE // 2, device=speech.device) / RATE
    tail = torch.randn(len(speech), len(times), device=speech.device) * 10 ** (
        -3 * times / _uniform(speech, 0.1, 0.8)
    )
    room = functional.normalize(tail) * 10 ** (_uniform(speech, -15, 3) / 20)
    room[:, 0] = 1
    size = speech.shape[1] + len(times)
    return torch.fft.irfft(torch.fft.rfft(speech, size) * torch.fft.rfft(room, size))[:, : speech.shape[1]]


def _noise(speech: Tensor, heard: Tensor, noises: Tensor | None) -> Tensor:
    """Coloured noise, babble or a recorded noise, 3 to 30 dB below the speech."""
    spectrum = torch.fft.rfft(torch.randn_like(speech))
    noise = torch.fft.irfft(spectrum * (_hertz(speech) + 50) ** _uniform(speech, -1, 0.1))
    babble = sum(speech.roll((shift, shift * 5003), (0, 1)) for shift in range(1, 6))
    noise = _mixed(noise, noise * 1e-3 + babble, 0.25)
    if noises is not None:
        chosen = noises[torch.randint(len(noises), (len(speech),), device=speech.device)]
        recorded = chosen.roll(int(torch.randint(noises.shape[1], ())), 1)[:, : speech.shape[1]]
        noise = _mixed(noise, _filtered(recorded.float()), 0.5)
    return _levelled(noise, heard) * 10 ** (-_uniform(speech, 3, 30) / 20)


def _filtered(speech: Tensor) -> Tensor:
    """A random equaliser, then for some a narrower band."""
    hertz = _hertz(speech)
    place = (hertz / hertz[-1]).sqrt()
    decibels = sum(
        _uniform(speech, -6, 6) / order * torch.cos(torch.pi * order * place) for order in range(1, 7)
    )
    band = _band(speech, _uniform(speech, 20, 300), _uniform(speech, 3600, 8000), 30)
    return torch.fft.irfft(
        torch.fft.rfft(speech) * 10 ** (decibels / 20) * _mixed(torch.ones_like(band), band, 0.35)
    )


def _telephoned(speech: Tensor) -> Tensor:
    """A telephone's band, with edges steep or gentle, and a codec's noise, which follows the signal."""
    band = _band(speech, _uniform(speech, 200, 350), _uniform(speech, 3200, 3900), _uniform(speech, 1, 25))
    narrow = torch.fft.irfft(torch.fft.rfft(speech) * band)
    error = torch.randn_like(speech) * (narrow.abs() + LOUDNESS * _uniform(speech, 0, 0.4))
    error = torch.fft.irfft(torch.fft.rfft(error) * (_hertz(speech) < 3900))
    return narrow + error * 10 ** (-_uniform(speech, 25, 45) / 20)


def _band(speech: Tensor, low: Tensor, high: Tensor, edge: Tensor | float) -> Tensor:
    hertz = _hertz(speech)
    return torch.sigmoid((hertz - low) / edge) * torch.sigmoid((high - hertz) / (2 * edge))


def _levelled(sound: Tensor, heard: Tensor) -> Tensor:
    sound = sound * heard
    power = (sound**2).sum(1, keepdim=True) / heard.sum(1, keepdim=True).clamp(min=1)
    return sound * LOUDNESS / (power + 1e-12).sqrt()


def _hertz(speech: Tensor) -> Tensor:
    return torch.fft.rfftfreq(speech.shape[1], 1 / RATE, device=speech.device)


def _uniform(like: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(like), 1, device=like.device)


def _mixed(plain: Tensor, changed: Tensor, share: float) -> Tensor:
    return torch.where(_uniform(plain, 0, 1) < share, changed, plain)
