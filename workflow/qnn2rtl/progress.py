"""Progress bars for long work."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`; once that has taken two seconds, show a bar on stderr."""
    return tqdm(items, description, total, leave=False, delay=2, mininterval=0.5)
