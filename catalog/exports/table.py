"""CSV: one row per rate of every live version, in the price's own currency."""

import csv
import io
from datetime import datetime, timedelta
from functools import cache

from catalog.csv_cells import safe_cell
from catalog.exports.result import Export
from catalog.pricing.meters import METERS
from catalog.pricing.money import plain
from catalog.pricing.price import Rate
from catalog.pricing.snapshot import Snapshot

_VERSION = ("host", "model", "upstream", "version", "valid_from", "valid_to", "status", "currency")
_RATE = ("meter", "amount", "per", "unit", "context_from", "service", "window", "region", "variant")


def export(snapshot: Snapshot, now: datetime) -> Export:
    text, count = io.StringIO(), 0
    writer = csv.writer(text)
    writer.writerow(_VERSION + _RATE)
    rate_cells, time_cell = cache(_rate_cells), cache(_time_cell)
    for entry in snapshot.approved:
        names = tuple(map(safe_cell, entry.key))
        for version in entry.timeline.versions:
            start, end = version.valid_from, entry.timeline.end_of(version)
            # What a lookup says at the version's moment that is nearest to now.
            status = entry.state.status(end - timedelta.resolution if end and end <= now else max(start, now))
            cells = (*names, version.id, time_cell(start), time_cell(end), status, version.price.currency)
            writer.writerows([cells + rate_cells(rate) for rate in version.price.rates])
            count += len(version.price.rates)
    return Export(text.getvalue().encode(), count)


def _time_cell(at: datetime | None) -> str:
    return at.isoformat().replace("+00:00", "Z") if at else ""


def _rate_cells(rate: Rate) -> tuple[object, ...]:
    meter, conditions = METERS[rate.meter], (rate.service, rate.window, rate.region, rate.variant)
    return (meter.name, plain(rate.amount), meter.per, meter.unit, rate.context_from, *map(safe_cell, conditions))
