"""An evenly spaced sample of a stream whose length is not known, in bounded memory."""

from collections.abc import Callable
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class EvenSample(Generic[_Item]):
    """Keeps each item at first. Whenever it holds too much, it drops every other item and doubles its stride.

    >>> sample = EvenSample(limit=4)
    >>> for number in range(10):
    ...     sample.offer(lambda: number)
    >>> sample.items
    [0, 4, 8]
    """

    def __init__(self, *, limit: int, size_of: Callable[[_Item], int] = lambda _: 1) -> None:
        """`limit` bounds the sum of the kept items' sizes. By default each item has a size of 1."""
        self.items: list[_Item] = []
        self._limit = limit
        self._size_of = size_of
        self._size = 0
        self._offered = 0
        self._stride = 1

    def offer(self, make_item: Callable[[], _Item]) -> None:
        """Count the next item of the stream. `make_item` is called at once, and only if the item is to be kept."""
        is_due = self._offered % self._stride == 0
        self._offered += 1
        if not is_due:
            return
        item = make_item()
        self.items.append(item)
        self._size += self._size_of(item)
        if self._size > self._limit:
            self.items = self.items[::2]
            self._size = sum(map(self._size_of, self.items))
            self._stride *= 2
