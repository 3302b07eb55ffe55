"""The spans whose labels people changed or confirmed, in results or in ELAN, as rows of a manifest."""

import json
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mien.analysis import stored
from mien.analysis.analyzer import load_analyzer
from mien.analysis.footprints import Footprint, footprint, recognise
from mien.analysis.people import people_of
from mien.analysis.result import Result
from mien.batch.history import CORRECTIONS
from mien.batch.recording import RELEASE
from mien.batch.result_folder import ResultFolder
from mien.batch.settings import read_options
from mien.batch.upgrade import ELAN_ORIGINS
from mien.corpora import elan
from mien.errors import counted
from mien.options import Options
from mien.report.tiers import tier_origins
from mien.storage import file_hash


def reviewed_spans(root: Path, all_labels: bool = False) -> pd.DataFrame:
    """It needs labels that a person changed or confirmed: in results, or on a tier of emotions or sentiments
    in an ELAN file. If you checked every label of the ELAN files, add --all-labels."""
    root, rows = Path(root).absolute(), list[dict[str, Any]]()
    files = elan.find(root)
    folders = {*(path.parent for path in (*files, *root.rglob(CORRECTIONS)))}
    reviews = {path: Review(path) for path in sorted(folders) if (path / stored.FILE).exists()}
    for path in [path for path, review in reviews.items() if not review.source and len(review.result.labels)]:
        print(f"mien: passed over the labels in {path}, whose recording is not found.", file=sys.stderr)
    for path in files:
        review = reviews.get(path.parent)
        rows += review.annotations(path, all_labels) if review else elan.annotations(path, all_labels)
    if root.is_dir():
        rows += (row for review in reviews.values() if review.source for row in review.labels())
    return elan.latest_labels(rows)


class Review:
    """What people labelled in one recording's folder."""

    def __init__(self, path: Path) -> None:
        self.folder = ResultFolder(path)

    @cached_property
    def result(self) -> Result:
        return self.folder.result()

    @cached_property
    def plain(self) -> Result:
        """The analysis by default options, whose names for people a manifest's `person` column uses."""
        if self._is_plain or not self.source:
            return self.folder.readings()
        return load_analyzer(Options()).analyze(self.source)

    @cached_property
    def _is_plain(self) -> bool:
        receipt = self.folder.receipt
        is_default = (receipt.release, read_options(receipt.options)) == (RELEASE, Options())
        return is_default and not self.folder.readings().corrections

    def labels(self) -> Iterator[dict[str, Any]]:
        assert self.source
        turns = self.result.turns
        for person, start, end, task, label in self.result.labels.itertuples(index=False):
            said = turns[
                (turns["person"] == person) & ((turns["start"] + turns["end"]) / 2).between(start, end)
            ]
            row = {"path": self.source, "text": " ".join(filter(None, said["text"])), task: label}
            row |= {"start": start, "end": end} if self.result.duration else {}
            row |= {
                "speaker": elan.speaker_id(self.source, person),
                elan.FILE: self.folder.path / CORRECTIONS,
            }
            yield row | {"person": self._plain_name(person, start, end), elan.REVIEWED: True}

    def annotations(self, path: Path, all_labels: bool) -> Iterator[dict[str, Any]]:
        """Give an ELAN file's rows for the result's people as they are now, whatever it calls them."""
        if not all_labels and file_hash(path) == self.folder.receipt.files.get(path.name):
            return
        earlier, lost = self.folder.path / ELAN_ORIGINS, 0
        origins = json.loads(earlier.read_bytes()) if earlier.exists() else tier_origins(self.result)
        absent = {one.person for one in self.result.corrections if one.kind == "leave-out"}
        people: dict[str, str | None] = {}
        for row in elan.annotations(path, all_labels, origins):
            tier, origin = row[elan.TIER], row[elan.ORIGIN]
            if not origin:  # A tier that someone added for a person of their own naming.
                yield from [] if {tier.name, tier.person} & absent else [row]
                continue
            if tier.name not in people:
                people[tier.name] = self._person(origin["person"], Footprint(**origin["footprint"]))
            if (person := people[tier.name]) is None:
                lost += 1
                continue
            # A name that was given to the tier's participant in ELAN holds.
            speaker = person if tier.person == origin["person"] else tier.person
            row["speaker"] = elan.speaker_id(row["path"], speaker)
            yield row | {"person": self._plain_name(person, row["start"], row["end"])}
        if lost:
            cause = "of people who were left out, or whom the latest analysis divides otherwise"
            print(f"mien: passed over {counted(lost, 'label')} in {path}, {cause}.", file=sys.stderr)

    def _person(self, name: str, known: Footprint) -> str | None:
        """Someone who has not changed is themselves, however close another face or voice comes."""
        if name in self._people and footprint(self.result, [name]) == known:
            return name
        return recognise(known, self.result, as_part=True)

    @cached_property
    def _people(self) -> list[str]:
        return people_of(self.result)

    def _plain_name(self, person: str, start: float, end: float) -> str:
        if all(one.kind == "label" for one in self.result.corrections):
            if len(self._people) == 1:
                return ""
            if self._is_plain:
                return person
        own = footprint(self.result, [person], (start, end))
        return (
            len(people_of(self.plain)) > 1 and recognise(own, self.plain, (start, end), as_part=True)
        ) or ""

    @cached_property
    def source(self) -> Path | None:
        source = self.result.source
        return source.resolve() if source and source.exists() else None
