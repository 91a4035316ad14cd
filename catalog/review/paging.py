"""One page of a long list."""

from msgspec import Struct

SIZE = 50


class Paging(Struct):
    number: int
    pages: int
    total: int

    @classmethod
    def of(cls, asked: int, total: int) -> "Paging":
        """A page past the end becomes the last, since deciding makes a list shorter."""
        pages = max(-(-total // SIZE), 1)
        return cls(min(max(asked, 1), pages), pages, total)

    @property
    def start(self) -> int:
        return (self.number - 1) * SIZE

    @property
    def end(self) -> int:
        return min(self.start + SIZE, self.total)
