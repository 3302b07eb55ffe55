"""What a batch shows in the terminal."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mien.batch.settings import Entry
from mien.plurals import counted

MOST_LISTED = 12


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[Path, float], None]]:
    """Give a function that takes a recording and the share of it that is done."""
    if not sys.stderr.isatty():
        yield lambda recording, share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    shares: dict[Path, float] = {}
    lock = threading.Lock()
    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(f"Analysing {counted(total, 'recording')}", total=total)

        def advance(recording: Path, share: float) -> None:
            with lock:
                bar.advance(task, share - shares.get(recording, 0))
                shares[recording] = share

        yield advance


def account(entries: Sequence[Entry], out: Path, page: Path | None) -> Iterator[str]:
    read = [entry for entry in entries if entry.folder]
    if len(read) <= MOST_LISTED:
        for entry in read:
            yield entry.name
            yield from (f"  {line}" for line in (*people(entry), *entry.notes))
    else:
        for reason, count in Counter(entry.why_empty for entry in read if not entry.rows).most_common():
            yield f"No row for {counted(count, 'recording')}: {reason}"
    counts = {
        "done before": sum(entry.reused for entry in read),
        "read in part": sum(bool(entry.failure) for entry in read),
        "failed": len(entries) - len(read),
    }
    details = "".join(f", {count:,} {state}" for state, count in counts.items() if count)
    rows = counted(sum(len(entry.rows) for entry in read), "row")
    yield f"{counted(len(entries), 'recording')}{details}: {rows} in {out / 'summary.csv'}"
    if page:
        yield f"Report: {page.absolute()}"


def people(entry: Entry) -> Iterator[str]:
    if not entry.rows:
        yield f"No row: {entry.why_empty}"
    for values in entry.rows[:MOST_LISTED]:
        row = dict(zip(entry.columns, values, strict=True))
        answers = [(task, row[task]) for task in entry.tasks if row.get(task, "") != ""]
        said = [
            f"{task} {value:.2f}" if isinstance(value, float) else f"{task} {value}"
            for task, value in answers
        ]
        lasting = f", {row['seconds']:.1f} s" if row["seconds"] else ""
        yield f"{row['person']} ({row['signals']}{lasting}): {', '.join(said)}"
    if len(entry.rows) > MOST_LISTED:
        yield f"and {len(entry.rows) - MOST_LISTED} more"


def printable(text: str) -> str:
    """Spell out what a file's name may hold that the terminal would obey or could not show."""
    encoding = sys.stdout.encoding or "utf-8"
    plain = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    return plain.encode(encoding, "backslashreplace").decode(encoding)
