"""The table of networks that a recipe can name."""

import importlib
import inspect
import runpy
import site
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mien.errors import MienError, nearest

# Name -> "module:Class" under mien.networks. A module is imported only when its network is asked for.
NETWORKS = {
    "voice": "voice:VoiceNetwork",
    "picture": "picture:PictureNetwork",
    "voiceprint": "voiceprint:Voiceprint",
    "text": "text:TextNetwork",
    "evidence": "evidence:EvidenceFusion",
    "emotion-fusion": "emotion_fusion:EmotionFusion",
    "voice-heads": "voice_heads:VoiceHeads",
    "shifted": "evidence:Shifted",
    "linear": "pooled:PooledNetwork",
    "residual-heads": "pooled:ResidualHeads",
    "ridge": "ridge:Ridge",
    "adapter": "adapter:Adapter",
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
        raise MienError(
            f"There is no network '{name}'. Did you mean '{nearest(name.casefold(), NETWORKS)}'? "
            "Name one of your own as package.module:Class or file.py:Class."
        )
    members = _members(source)
    if attribute not in members:
        raise MienError(f"{source} has no class '{attribute}'. Check the network's name in the recipe.")
    return members[attribute]


def build_network(
    stage: Mapping[str, Any], shapes: Mapping[str, Any], tasks: Mapping[str, int], kinds: Mapping[str, Any]
) -> Any:
    """Build the network of a stage, given as its recipe's keys."""
    kind = network_class(stage["network"])
    takes = inspect.signature(kind).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values()):
        for key in stage["settings"].keys() - takes.keys():
            raise MienError(
                f"Stage {stage['name']}: the network {stage['network']} has no setting '{key}'. "
                f"Did you mean '{nearest(key, takes)}'?"
            )
    implied = {"kinds": kinds, "every_step": stage["unit"] == "sequence"}
    settings = {key: value for key, value in implied.items() if key in takes} | stage["settings"]
    return kind({name: tuple(shape) for name, shape in shapes.items()}, tasks, **settings)


def source_files(name: str) -> list[Path]:
    """List the file of a user's own network, and those that it imports but for installed libraries'."""
    if ":" not in name or name.startswith("mien."):
        return []
    libraries = [
        Path(sys.prefix),
        Path(sys.base_prefix),
        Path(site.getusersitepackages()),
        Path(__file__).parents[1],
    ]
    waiting = [_members(name.rpartition(":")[0])]
    if not (own := waiting[0].get("__file__")):
        raise MienError(f"{name} is in no file, so mien cannot tell when it changes. Save it as a .py file.")
    files = [Path(own)]
    while waiting:
        members = list(waiting.pop().values())
        imported = (
            one for one in members if inspect.ismodule(one) or inspect.isclass(one) or inspect.isfunction(one)
        )
        for module in map(inspect.getmodule, imported):
            file = Path(getattr(module, "__file__", None) or "")
            if file.is_file() and file not in files and not any(map(file.is_relative_to, libraries)):
                files.append(file)
                waiting.append(vars(module))
    return files


def _members(source: str) -> dict[str, Any]:
    if source.endswith(".py"):
        if not Path(source).is_file():
            raise MienError(f"The network file {source} does not exist. Check its path in the recipe.")
        return runpy.run_path(source)
    try:
        module = importlib.import_module(source)
        # The user's module may have been edited since this process imported it.
        return vars(module if source.startswith(("mien.", "__main__")) else importlib.reload(module))
    except ModuleNotFoundError as error:
        if not f"{source}.".startswith(f"{error.name}."):
            raise
        raise MienError(f"The module {source} is not installed. Install it, or name its .py file.") from error
