"""Loading others' pretrained networks, and running them on arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mien.errors import MienError, needs_extra
from mien.tracks import Array

if TYPE_CHECKING:
    from torch import Tensor, nn


@contextmanager
def pretrained(model: str) -> Iterator[None]:
    """Import and load in this block: it is quiet, and its faults say what to do."""
    with needs_extra("features"):
        import torch  # noqa: F401  (transformers imports without it, and fails later)
        from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        try:
            yield
        except (OSError, ValueError) as error:
            raise MienError(
                f"The model '{model}' cannot be loaded ({str(error).strip().splitlines()[0]}). "
                "Give its name on Hugging Face, which the first use downloads, or its folder."
            ) from error


def torch_device(wanted: str, extra: str = "features") -> str:
    """Give the device that was asked for, or else the GPU if there is one."""
    if wanted == "cpu":
        return wanted
    with needs_extra(extra):
        import torch
    if wanted and not torch.cuda.is_available():
        raise MienError("PyTorch finds no CUDA device here. Drop --device cuda to use the CPU.")
    return "cuda" if torch.cuda.is_available() else "cpu"


def frozen(
    network: "nn.Module", device: str, pick: Callable[[Any], "Tensor"] = lambda output: output
) -> Callable[[Array], Array]:
    """Make a network a function of arrays. `pick` gives the tensor to keep."""
    import torch

    device = torch_device(device)
    torch.backends.cudnn.allow_tf32 = False  # or the features would differ from a CPU's
    network.eval().to(device)

    @torch.inference_mode()
    def run(batch: Array) -> Array:
        return pick(network(torch.from_numpy(batch).to(device))).cpu().numpy()

    return run
