"""A recipe: the tasks, features and stages of a model, read from TOML."""

import itertools
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from mien.errors import MienError, nearest
from mien.models.description import Kind, Unit
from mien.tables import read_text
from mien.windows import HOP, WINDOW

BUILT_IN = Path(__file__).parents[1] / "recipes"
NAME = r"^[\w-]+(@([\w-]+|\*))?$"
# A stage named STAGE@* stands for one stage for each corpus, which trains on that corpus alone.
EACH_CORPUS = "@*"
# What other tools call some keys. Their spelling alone would suggest the wrong one.
SYNONYMS = {"learning_rate": "rate", "lr": "rate", "batch_size": "batch", "model": "network"}
# A stage's key -> the key without which it does nothing.
NEEDS = {
    "mixup": "augment",
    "strength": "augment",
    "noise": "augment",
    "distil": "teachers",
    "bland": "pairs",
    "rewind": "start_from",
}

Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given.keys() - cls.model_fields.keys() if isinstance(given, dict) else ():
            meant = nearest(SYNONYMS.get(key) or key, cls.model_fields)
            raise ValueError(f"there is no key '{key}'. Did you mean '{meant}'?")
        return given


class TaskRecipe(Section):
    kind: Literal[Kind, "identity"]
    labels: list[str] = []  # if empty, those in the corpora
    column: str = ""  # of the manifest; the task's name if empty
    corpora: list[str] = []  # whose labels count; all if empty
    merge: dict[str, str] = {}  # label -> the label that it counts as
    exclusive: bool = False  # a row's one label rules out even labels that its corpus never uses
    # Sentiment that is unknown follows the emotion. A binary task is whether any emotion is shown.
    from_emotion: bool = False
    by_emotion: dict[str, float] = {}  # emotion -> the value of a recording or picture that has no rating
    absent: bool = False  # a corpus that never fills a binary task's column says no throughout
    threshold: Share | Literal["dev"] = 0.5
    any_threshold: Share | None = None  # a row is neutral if its labels' probabilities add up to less
    # Signal -> what `Task.confidence_alone` holds, where corpora left out of training have settled it.
    confidence: dict[str, tuple[float, float, float, float]] = {}
    weight: NonNegativeFloat = 1.0  # in the loss
    optional: bool = False  # leave it out if no row has a label for it


class FeatureRecipe(Section):
    set: str
    options: dict[str, Any] = {}
    window: float | None = Field(default=None, gt=0, allow_inf_nan=True)  # inf is the whole clip
    hop: float | None = Field(default=None, gt=0, allow_inf_nan=True)
    separate: str = ""
    carry: list[str] = []  # options that name a file, or HUB_NAME:FILE, to copy into the model
    supplied: bool = False  # if the manifests have a column features_NAME, read its files instead
    signal: Literal["", "voice", "face", "words", "body"] = ""  # of imported features
    normalise: Literal["", "speaker"] = ""


class SplitRecipe(Section):
    dev: Share = 0.15
    test: Share = 0.15
    seed: int = 0
    by: str = ""  # the column to stratify by; that of the first task with labels if empty
    dev_speakers: list[str] = []
    test_speakers: list[str] = []
    folds: list[list[str]] = []  # each fold's test speakers, for `mien experiment`

    @model_validator(mode="after")
    def leave_some_to_train(self) -> Self:
        if self.dev + self.test >= 1:
            raise ValueError("dev and test leave nobody to train on. Make them add up to less than 1.")
        return self


class SubsetRecipe(Section):
    where: dict[str, str | float]  # column -> cell: the rows that this speaks of
    most: int | None = Field(None, ge=0)  # of them to use
    excerpts: int = Field(0, ge=0)  # of them that are used once more, cut short


class StageRecipe(Section):
    name: str = Field(pattern=NAME)
    inputs: list[str]
    network: str
    tasks: list[str]
    settings: dict[str, Any] = {}  # the network's
    unit: Unit = "window"
    aligned: bool = False
    corpora: list[str] = []  # to train on; all if empty
    ignore: list[str] = []  # "CORPUS/TASK": labels that this stage does not learn
    fit_on: Literal["train", "dev"] = "train"  # dev suits a few weights over earlier stages' outputs
    start_from: str = ""  # an earlier stage with the same network, or RUN/STAGE of another run
    rewind: Share = 0.0  # how far the backbone of `start_from` is moved back to its pretrained weights
    optional: bool = False  # leave out the inputs that the corpora lack, and the stage if they lack all
    mine: bool = False  # try each input alone, then combinations of them
    trial: NonNegativeInt = 0  # added to the seed, so that a list keeps the best of several starts
    heads_only: bool = False
    teachers: list[str] = []  # earlier stages, whose answers are blended into the targets
    distil: Share = 0.5
    votes: Share = 0.0  # share of the targets taken from raters' votes
    smoothing: Share = 0.0
    augment: Literal["", "voice", "face"] = ""
    strength: NonNegativeFloat = 1.0
    mixup: Share = 0.0  # share of the augmented samples that are blended with another
    mirror: bool = False  # read pictures in a mirror too, and have teachers do so
    noise: str = ""  # the feature set, in unlabelled rows, that voice augmentation mixes in
    pairs: NonNegativeInt = 0  # extra samples that join different clips' signals by label
    bland: dict[str, Share] = {}  # signal -> how often a pair takes it from a neutral clip
    balance: Share = 0.0  # 0 draws classes as they come, 1 equally often
    # "CORPUS", "/LABEL" or "CORPUS/LABEL" -> how much more often it is drawn
    shares: dict[str, NonNegativeFloat] = {}
    class_weights: NonNegativeFloat = 0.0  # alpha of the logarithmic weights
    focal: NonNegativeFloat = 0.0  # gamma
    chunk: PositiveInt = 200  # steps of a sequence in one training sample
    chunk_hop: PositiveInt = 100
    epochs: PositiveInt = 30
    batch: PositiveInt = 32
    optimiser: Literal["adam", "adamw", "sgd"] = "adamw"
    rate: PositiveFloat = 1e-3
    backbone_rate: NonNegativeFloat | None = None
    lowest_rate: NonNegativeFloat = 0.0
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["constant", "cosine", "restarts", "plateau"] = "constant"
    period: PositiveInt = 10  # epochs between restarts, or without gain before the rate halves
    plateau: Literal["dev", "loss"] = "dev"  # whose lack of gain halves the rate
    patience: NonNegativeInt | None = None  # epochs without gain before stopping
    metric: str = ""  # what dev scores the first task by; its kind's usual one if empty
    keep: Literal["best", "last"] = "best"
    average: Share = 0.0  # decay of the moving average of the weights
    bfloat16: bool = False  # also on a CPU that has it
    int8: bool = False

    @model_validator(mode="after")
    def refuse_contradictions(self) -> Self:
        if self.lowest_rate > self.rate:
            raise ValueError("lowest_rate is above rate. Lower it.")
        if len(self.inputs) > 1 and not self.mine and (self.augment or self.unit == "step"):
            raise ValueError('a stage that augments, or has unit = "step", takes one input. Drop the others.')
        return self


class Recipe(Section):
    name: str
    summary: str = ""
    licence: str = "Set by the corpora and backbones that it was trained from"
    limits: str = ""  # for the model's card
    base: str = ""  # a model whose stages are taken as they are
    base_stages: list[str] = []  # take only these, and let them go on answering this recipe's tasks
    base_layers: dict[str, list[str]] = {}  # base stage -> tensors of its graph to pool into STAGE.layers
    cross_validate: bool = False  # compare with the base by folds, when few people are held out
    subsets: list[SubsetRecipe] = []
    seed: NonNegativeInt = 0
    window: PositiveFloat = WINDOW
    hop: PositiveFloat = HOP
    vocal_effort: Share = 0.0  # how far a voice's effort, against the person's own, can move `arousal`
    split: SplitRecipe = SplitRecipe()
    tasks: dict[str, TaskRecipe]
    features: dict[str, FeatureRecipe] = {}
    stages: list[list[StageRecipe]] = Field(min_length=1)  # each stage's candidates
    output: str = ""  # the last stage if empty
    readings: dict[str, str] = {}  # signal -> stage; if empty, the last to rest on that signal alone
    extras: list[str] = []  # further stages to keep in the model
    keep_all: bool = False  # keep every stage in the model


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def read_recipe(name: str | Path, changes: Sequence[str] = ()) -> Recipe:
    """Read a built-in recipe or a file. Each change is a line of TOML, such as `stages.voice.epochs = 3`."""
    written = _read(name)
    for change in changes:
        written = _merged(written, _parsed(change, f"--set {change}"))
    shared = written.pop("every_stage", {})
    stages = written.get("stages", {})
    if not isinstance(stages, dict):
        raise MienError(f"{name}: write each stage as a table, [stages.NAME].")
    written["stages"] = [
        candidates(_merged(shared, stage) | {"name": key}) for key, stage in _resolved(stages, name).items()
    ]
    try:
        recipe = Recipe.model_validate(written)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = list(error["loc"])
        if place[:1] == ["stages"] and len(place) >= 3:
            place[1:3] = [written["stages"][place[1]][0]["name"]]
        where = f" in {'.'.join(map(str, place))}" if place else ""
        raise MienError(f"{name}{where}: {error['msg'].removeprefix('Value error, ')}") from None
    # A key may be idle in a stage that only inherits it, or that turns off what it needs.
    for variants in recipe.stages:
        _refuse_idle(f"{name} in stages.{variants[0].name}", stages[variants[0].name], variants)
    _refuse_idle(f"{name} in every_stage", shared, [*itertools.chain(*recipe.stages)])
    return recipe


def _refuse_idle(where: str, written: dict[str, Any], stages: Sequence[StageRecipe]) -> None:
    for key, needed in NEEDS.items():
        if written.get(key) and needed not in written and not any(getattr(stage, needed) for stage in stages):
            raise MienError(f"{where}: {key} does nothing without {needed}. Set {needed}, or drop {key}.")


def for_corpora(recipe: Recipe, corpora: Sequence[str]) -> Recipe:
    """Write out each STAGE@* for these corpora, or for those of them that the stage names."""

    def own(stage: StageRecipe, corpus: str) -> StageRecipe:
        if not re.fullmatch(r"[\w-]+", corpus):
            raise MienError(
                f"The corpus '{corpus}' cannot name a stage. Give its manifest a `corpus` column, "
                "or a file name, of letters, digits and hyphens."
            )
        written = stage.model_dump_json().replace(EACH_CORPUS, f"@{corpus}")
        return StageRecipe.model_validate_json(written).model_copy(update={"corpora": [corpus]})

    stages = []
    for variants in recipe.stages:
        if variants[0].name.endswith(EACH_CORPUS):
            wanted = [corpus for corpus in corpora if corpus in (variants[0].corpora or corpora)]
            stages += [[own(stage, corpus) for stage in variants] for corpus in wanted]
        else:
            stages.append(variants)
    return recipe.model_copy(update={"stages": stages})


def candidates(stage: dict[str, Any]) -> list[dict[str, Any]]:
    """Expand each list of values to search into every combination. Lists of lists search a list setting."""

    def listed(value: Any) -> list[Any]:
        return value if isinstance(value, list) and value else [value]

    def choices(key: str, value: Any) -> list[Any]:
        if key == "settings" and all(isinstance(table, dict) for table in listed(value)):
            grids = ({name: listed(given) for name, given in table.items()} for table in listed(value))
            return [settings for grid in grids for settings in _combinations(grid)]
        field = StageRecipe.model_fields.get(key)
        takes_list = field is not None and get_origin(field.annotation) is list
        return [value] if takes_list and not isinstance(listed(value)[0], list) else listed(value)

    return _combinations({key: choices(key, value) for key, value in stage.items()})


def _combinations(choices: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def _resolved(stages: dict[str, Any], recipe: str | Path) -> dict[str, Any]:
    """Fill in stages that are `like` an earlier one, and drop those that say `skip`."""
    resolved: dict[str, Any] = {}
    for name, stage in stages.items():
        like = stage.pop("like", None)
        if like and like not in resolved:
            raise MienError(f"{recipe}: stage {name} is like '{like}', which is not an earlier stage.")
        resolved[name] = _merged(resolved[like] | {"skip": False}, stage) if like else stage
    return {
        name: {key: value for key, value in stage.items() if key != "skip"}
        for name, stage in resolved.items()
        if not stage.get("skip")
    }


def _read(name: str | Path) -> dict[str, Any]:
    path = BUILT_IN / f"{name}.toml" if name in built_in_recipes() else Path(name)
    if not path.is_file():
        raise MienError(
            f"There is no recipe or file '{name}'. Did you mean '{nearest(str(name), built_in_recipes())}'? "
            "`mien recipes` lists them."
        )
    written = {"name": path.stem} | _parsed(read_text(path), str(path))
    parent = written.pop("extends", None)
    if parent is None:
        return written
    return _merged(_read(parent if parent in built_in_recipes() else path.parent / parent), written)


def _parsed(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise MienError(f"{source} is not valid TOML: {error}. Put text in quotes.") from None


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return under | {
        key: _merged(under[key], value)
        if isinstance(value, dict) and isinstance(under.get(key), dict)
        else value
        for key, value in over.items()
    }
