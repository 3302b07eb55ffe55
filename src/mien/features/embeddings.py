"""What the default model's encoders, or any run's, make of a voice, a face or words."""

from functools import partial

import numpy as np

from mien.errors import MienError
from mien.features.catalogue import Extractor, FeatureSet, feature_set, load_extractor
from mien.models.description import FILE, Stage
from mien.models.model import Model

READS = {"voice": "speech", "face": "faces", "words": "text"}


def first_stage(model: Model, signal: str) -> Stage:
    for stage in model.needed:
        if model.description.signals_of(stage.name) == [signal]:
            return stage
    raise MienError(
        f"The model {model.description.name} has no stage that reads {signal} alone. Use another."
    )


def is_encoder(model: Model, signal: str) -> bool:
    """Say whether the signal's first stage takes single windows of speech, faces or texts."""
    stage = first_stage(model, signal)
    return (
        stage.unit == "step"
        and feature_set(model.description.inputs[stage.inputs[0]].set).reads == READS[signal]
    )


def encoder_files(model: Model, signal: str) -> list[str]:
    """Name the files of a model that its embedding of a signal needs."""
    stage = first_stage(model, signal)
    return [FILE, f"{stage.name}.onnx", *model.description.carried(stage.inputs)]


def load(signal: str, /, model: str = "default") -> Extractor:
    loaded = Model(model)
    stage = first_stage(loaded, signal)
    if not is_encoder(loaded, signal):
        raise MienError(
            f"{model} has no encoder of {READS[signal]} to serve as a feature set. `mien.extract` gives "
            f"the features of its stage {stage.name}, and a recipe can take it as its `base`."
        )
    (name,) = stage.inputs
    options = {key: value for key, value in loaded.options(name).items() if key != "face_model"}
    inner = load_extractor(loaded.description.inputs[name].set, options)
    return Extractor(
        lambda batch: loaded.embed(stage.name, np.asarray(inner.compute(batch))), rate=inner.rate
    )


SUMMARY = "The features of a model's encoder"
VOICE = FeatureSet(
    f"{SUMMARY} of speech",
    "voice",
    "speech",
    (256,),
    partial(load, "voice"),
    learnt=True,
    version=4,
    replaced=1,
)
FACE = FeatureSet(f"{SUMMARY} of faces", "face", "faces", (512,), partial(load, "face"), learnt=True)
WORDS = FeatureSet(f"{SUMMARY} of text", "words", "text", (384,), partial(load, "words"), learnt=True)
