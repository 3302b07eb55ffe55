"""The table of networks that a recipe can name."""

import difflib
import importlib
import runpy
from pathlib import Path
from typing import Any

from mien.errors import MienError

# Name -> "module:Class" under mien.networks. A module is imported only when its network is asked for.
NETWORKS = {
    "voice": "voice:VoiceNetwork",
    "picture": "picture:PictureNetwork",
    "voiceprint": "voiceprint:Voiceprint",
    "text": "text:TextNetwork",
    "evidence": "evidence:EvidenceFusion",
    "shifted": "shifted:Shifted",
    "linear": "pooled:PooledNetwork",
    "ridge": "ridge:Ridge",
    "joined": "late_fusion:Joined",
    # Ryumina et al. 2023
    "speech-gru": "speech_gru:SpeechGRU",
    "frame-gru": "speech_gru:FrameGRU",
    "bilstm-former": "bilstm_former:BiLSTMFormer",
    "resnet-former": "resnet_former:ResNetFormer",
    "pwf": "late_fusion:WeightedProbabilities",
    "pcf": "late_fusion:ConcatenatedProbabilities",
    "fcf": "pooled:PooledNetwork",
    "cmgsaf": "gated_fusion:CMGSAF",
    # Li et al. 2022
    "temma": "temma:TEMMA",
    "attention-gru": "recurrent:AttentionGRU",
    "bilstm-fusion": "recurrent:BiLSTMFusion",
    "lstm": "recurrent:BaselineLSTM",
    "colbert": "colbert:ColBERT",
}


def network_class(name: str) -> Any:
    """Find a built-in network, or the user's own as "package.module:Class" or "file.py:Class"."""
    source, _, attribute = (f"mien.networks.{NETWORKS[name]}" if name in NETWORKS else name).rpartition(":")
    if not source:
        nearest = difflib.get_close_matches(name.casefold(), NETWORKS, n=1, cutoff=0)[0]
        raise MienError(
            f"There is no network '{name}'. Did you mean '{nearest}'? "
            "Name one of your own as package.module:Class or file.py:Class."
        )
    members = _members(source)
    if attribute not in members:
        raise MienError(f"{source} has no class '{attribute}'. Check the network's name in the recipe.")
    return members[attribute]


def _members(source: str) -> dict[str, Any]:
    if source.endswith(".py"):
        if not Path(source).is_file():
            raise MienError(f"The network file {source} does not exist. Check its path in the recipe.")
        return runpy.run_path(source)
    try:
        return vars(importlib.import_module(source))
    except ModuleNotFoundError as error:
        if not f"{source}.".startswith(f"{error.name}."):
            raise
        raise MienError(f"The module {source} is not installed. Install it, or name its .py file.") from error
