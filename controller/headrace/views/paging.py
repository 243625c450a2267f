"""Long lists, a page at a time."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from headrace.views.base import View

A = TypeVar("A")
V = TypeVar("V", bound=View)
SIZE = 50


class Page(View, Generic[V]):
    rows: list[V]
    offset: int
    size: int
    total: int


def page(items: Sequence[A], offset: int, describe: Callable[[A], V]) -> Page[V]:
    """Only the page's own items are described. Past the end, as after a list has shrunk, it is the last page."""
    offset = max(0, min(offset, len(items) - 1)) // SIZE * SIZE
    rows = [describe(item) for item in items[offset : offset + SIZE]]
    return Page(rows=rows, offset=offset, size=SIZE, total=len(items))
