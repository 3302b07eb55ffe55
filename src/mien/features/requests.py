"""From the sets and options that a user or a model names to a request for each set."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mien.errors import MienError
from mien.features.catalogue import FEATURE_SETS, Request, feature_set
from mien.models.description import FILE, Description, model_folder, read_description
from mien.windows import CLIP

if TYPE_CHECKING:
    from mien.models.model import Model

SHORTEST = 0.001  # seconds, of a window or a hop
WHOLE = 1e7  # a window longer than any recording
# In a run that was trained on the default model's embeddings: the folder with its own copy of those encoders.
ENCODERS = "encoders"


def make_requests(
    names: Sequence[str],
    options: Mapping[str, Any],
    window: float | None = None,
    hop: float | None = None,
    separate: str = "",
    device: str = "",
) -> dict[str, Request]:
    """Give each set the options that it has. `SET.OPTION` is for that set alone.

    A window or a hop given alone stands for both, and an infinite window is the whole recording.
    """
    if not names:
        raise MienError("No feature set was named. `mien features --list` shows them.")
    if device not in ("", "cpu", "cuda"):
        raise MienError(f"There is no device '{device}'. Give cpu or cuda.")
    for length in (window, hop):
        if length is not None and not length >= SHORTEST:
            raise MienError(f"A window or hop cannot be {length}. Give seconds, at least {SHORTEST}.")
    if lengths := [min(length, WHOLE) for length in (window, hop) if length]:
        window, hop = lengths[0], lengths[-1]
    known = {name: feature_set(name).options for name in names}
    given: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in sorted(options.items(), key=lambda item: "." in item[0]):
        only, _, option = key.rpartition(".")
        takers = [name for name in names if option in known[name] and only in ("", name)]
        if not takers:
            offered = "; ".join(f"{name} has {', '.join(known[name]) or 'none'}" for name in names)
            raise MienError(f"There is no option '{key}': {offered}.")
        for name in takers:
            given[name][option] = _typed(value, known[name][option])
    return {
        name: Request(
            name, given[name], window, hop, separate if feature_set(name).signal == "voice" else "", device
        )
        for name in names
    }


def requests_of(model: "Model", device: str) -> dict[str, Request]:
    """Ask for each of a model's inputs as it was trained on it."""
    requests = {}
    for name, given in model.description.inputs.items():
        options = model.options(name)
        if is_shipped_embedding(given.set, options):
            options["model"] = str(encoders_for(model.folder, given.set))
        requests[name] = Request(given.set, options, given.window, given.hop, given.separate, device)
    return requests


def is_shipped_embedding(name: str, options: Mapping[str, Any]) -> bool:
    """Say whether a set's features come from the default model, which a release may replace."""
    return name.endswith("-embedding") and options.get("model", "default") == "default"


def encoder_version(name: str, options: Mapping[str, Any]) -> int:
    """Give what tells these features from those of the default model's earlier encoders, or 0."""
    return feature_set(name).replaced if is_shipped_embedding(name, options) else 0


def encoders_for(run: Path, name: str) -> Path:
    """Find the model whose embedding a run was trained on. Runs of mien 0.3.0 kept no copy of it."""
    if (run / ENCODERS).is_dir():
        return run / ENCODERS
    if feature_set(name).replaced:
        raise MienError(
            f"{run} was trained on the {name} of mien 0.3.0, whose encoder has been replaced. Copy that "
            f"release's folder mien/models/default to {run / ENCODERS}, or train it again."
        )
    return model_folder("default")


def for_recordings(description: Description) -> Description:
    """Have a model that was trained on `mien features` tables extract those sets itself."""
    inputs = dict(description.inputs)
    for name, given in inputs.items():
        if origin := given.origin:
            reads, longest = feature_set(origin["set"]).reads, CLIP if origin["window"] == WHOLE else None
            inputs[name] = replace(
                given,
                set=origin["set"],
                options=origin["options"],
                window=longest or origin["window"],
                hop=longest or origin["hop"],
                separate=origin["separate"] or "",
                averaged=reads == "faces",
            )
    return replace(description, inputs=inputs)


def learnt_features(description: Description) -> list[Description]:
    """Describe the models behind a model's learnt feature sets, which have met speakers of their own."""
    folders = (
        model_folder(given.options.get("model", kind.options["model"]))
        for given in for_recordings(description).inputs.values()
        if given.set in FEATURE_SETS and (kind := feature_set(given.set)).learnt
    )
    return [read_description(folder) for folder in folders if (folder / FILE).is_file()]


def _typed(value: Any, default: Any) -> Any:
    """Read a command line's text as the number, flag or list that the option takes."""
    if isinstance(value, str) and isinstance(default, int | float | tuple):
        try:
            return json.loads(value.lower())
        except ValueError:
            return value
    return value
