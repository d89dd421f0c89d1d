"""Progress bars for long work."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")


def bar(**settings: Any) -> tqdm:
    """A bar on stderr that appears after two seconds. In a log, where every redraw stays, it redraws seldom."""
    return tqdm(leave=False, delay=2, mininterval=0.5 if sys.stderr.isatty() else 10, **settings)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`, with a bar."""
    return bar(iterable=items, desc=description, total=total)
