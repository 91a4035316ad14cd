"""Real syncs and reviews on a real database, with quotes given directly and a clock that the test moves."""

from datetime import timedelta
from decimal import Decimal

import time_machine

from catalog.curation import sync
from catalog.curation.readings import Reading
from catalog.curation.review import Review
from catalog.pricing.errors import NoPrice
from catalog.pricing.feed import Feed, Quote, Scheduled
from catalog.pricing.lookup import lookup
from catalog.pricing.price import Price
from catalog.pricing.times import moment, utcnow
from catalog.settings import Settings
from catalog.store import dossiers, proposals, snapshots
from catalog.store.database import Database
from tests.support import price

KEY = ("acme", "m", "")
TRUSTED = ("official", "confirmed", "single")
# In every feed, so that one without `m` is not an empty one.
BYSTANDER = Quote("other", "bystander", price(input=1))


def quote(amount=None, *, host="acme", model="m", announces=None, **fields):
    """`amount` is a price, or the input rate of one with output at 10. `announces` is the same, by date."""

    def priced(value):
        return value if value is None or isinstance(value, Price) else price(input=value, output=10)

    scheduled = tuple(Scheduled(moment(at), priced(value)) for at, value in (announces or {}).items())
    return Quote(host, model, priced(amount), scheduled=scheduled, **fields)


class Lab:
    def __init__(self, url, **settings):
        self.database, self.settings = Database(url), Settings(**settings)

    def __enter__(self):
        self.database.migrate()
        self._travel = time_machine.travel(moment("2026-08-01T12:00"), tick=False)
        self.clock = self._travel.start()
        return self

    def __exit__(self, *error):
        self._travel.stop()
        self.database.close()

    def move_to(self, when):
        self.clock.move_to(moment(when))

    def sync(self, when=None, approve=(), **feeds):
        """Each source's feed: a `Feed`, quotes, one quote, what `quote` takes, or None for one without the model."""
        self.clock.move_to(moment(when) if when else utcnow() + timedelta(hours=1))
        readings = [Reading(source, utcnow(), "test", _feed(said)) for source, said in feeds.items()]
        return sync.apply(self.database, self.settings, readings, "test", approve=approve, force=True)

    def start(self, **feeds):
        """Sync, and approve what is proposed."""
        self.sync(**feeds)
        self.review.approve(self.proposal.id)

    @property
    def review(self):
        self.clock.shift(timedelta(minutes=1))
        return Review(self.database, self.settings.rules, "tester")

    @property
    def snapshot(self):
        with self.database.read() as connection:
            return snapshots.latest(connection)

    def dossier(self, key=KEY):
        with self.database.read() as connection:
            return dossiers.dossier(connection, key)

    @property
    def open(self):
        return dossier.open if (dossier := self.dossier()) else []

    @property
    def proposal(self):
        (only,) = self.open
        return only

    def status_of(self, proposal):
        with self.database.read() as connection:
            return proposals.items(connection, [proposal.id])[0].proposal.status

    def lookup(self, model="m", host="acme", **conditions):
        return lookup(self.snapshot, host, model, **conditions)

    def input(self, **conditions):
        """The input rate as text, or why there is none."""
        try:
            return f"{self.lookup(**conditions).rates['input']:f}"
        except NoPrice as error:
            return error.reason


def proposed_input(proposal):
    return f"{proposal.candidate.price.rates[0].amount:f}"


def _feed(said):
    if isinstance(said, Feed):
        return said
    if isinstance(said, int | str | Decimal | Price):
        said = quote(said)
    return Feed([BYSTANDER, *([said] if isinstance(said, Quote) else said or [])])
