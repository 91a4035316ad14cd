"""A server's reviews. A large one runs in a process of its own, where it cannot hold up lookups."""

import multiprocessing
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import datetime
from typing import Any

from catalog.children import work_in_background
from catalog.curation.review import BulkOutcome, Review
from catalog.records import Rules
from catalog.store.database import Database

LARGE = 2000  # proposals; fewer are decided sooner than a process starts


class ServerReview(Review):
    def approve_many(self, numbers: Iterable[int], note: str = "", valid_from: datetime | None = None) -> BulkOutcome:
        return self._decide(Review.approve_many, list(numbers), note, valid_from)

    def reject_many(self, numbers: Iterable[int], note: str = "") -> BulkOutcome:
        return self._decide(Review.reject_many, list(numbers), note)

    def _decide(self, decide: Callable[..., BulkOutcome], numbers: list[int], *more: Any) -> BulkOutcome:
        if len(numbers) < LARGE:
            return decide(self, numbers, *more)
        url = self.database.url.render_as_string(hide_password=False)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), work_in_background, (os.getpid(),)) as pool:
            return pool.submit(_in_child, url, self.rules, self.by, decide, numbers, *more).result()


def _in_child(url: str, rules: Rules, by: str, decide: Callable[..., BulkOutcome], *arguments: Any) -> BulkOutcome:
    with closing(Database(url)) as database:
        return decide(Review(database, rules, by), *arguments)
