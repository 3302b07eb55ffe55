"""The AudioSet embedding of CNN14, from its makers' checkpoint."""

import pickle
from pathlib import Path

import numpy as np

from mien.errors import MienError, needs_extra
from mien.features.batches import over_windows
from mien.features.catalogue import Extractor, FeatureSet
from mien.features.frozen import frozen

SOURCE = (
    "Download Cnn14_16k_mAP=0.438.pth from https://zenodo.org/records/3987831 and set `weights` to its path."
)


def load(weights: str = "", device: str = "") -> Extractor:
    if not Path(weights).is_file():
        raise MienError(
            f"The cnn14 set needs its makers' weights{weights and f', and there is no {weights}'}. {SOURCE}"
        )
    with needs_extra("features"):
        import torch

        from mien.networks.checkpoints import load_checkpoint
        from mien.networks.cnn14 import SHORTEST, Cnn14

    # The checkpoint also holds its sampler's arrays, pickled by NumPy 1. Nothing else is let through.
    makers = {"_reconstruct": np.zeros(0).__reduce__()[0], "scalar": np.int64(0).__reduce__()[0]}
    arrays = [(maker, f"numpy.core.multiarray.{name}") for name, maker in makers.items()]
    kinds = [np.ndarray, np.dtype, *(type(np.dtype(code)) for code in "?bBhHiIlLefdSU")]
    with torch.device("meta"):
        network = Cnn14()
    try:
        with torch.serialization.safe_globals([*arrays, *kinds]):  # type: ignore[list-item]
            stored = load_checkpoint(weights)["model"]
        network.load_state_dict({name: stored[name] for name in network.state_dict()}, assign=True)
    except (pickle.UnpicklingError, EOFError, LookupError, RuntimeError, TypeError) as error:
        raise MienError(f"{weights} is not the 16 kHz CNN14 checkpoint. {SOURCE}") from error
    embed = frozen(network.to(memory_format=torch.channels_last), device)  # type: ignore[call-overload]
    return Extractor(over_windows(embed, (2048,), SHORTEST))


CNN14 = FeatureSet(
    summary="The AudioSet embedding of CNN14",
    signal="voice",
    reads="sound",
    shape=(2048,),
    load=load,
    needs="features extra; its makers' checkpoint as `weights`",
)
