"""Counts in messages."""


def counted(count: int, one: str, many: str = "") -> str:
    """Give "1 row" or "2,000 rows". `many` is for words that take more than an s: "row is", "rows are"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"
