"""Prometheus metrics."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from prometheus_client import CollectorRegistry, Counter, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from catalog import registry
from catalog.pricing.times import utcnow
from catalog.records import KINDS, OPEN, DatabaseDown
from catalog.service import Service
from catalog.store import proposals, sources

_REQUESTS = Counter("catalog_requests", "Answers, by route and status", ["route", "status"], registry=None)
_series = lru_cache(maxsize=None)(_REQUESTS.labels)


def count(route: str, status: int) -> None:
    _series(route, status).inc()


def render(service: Service) -> bytes:
    metrics = CollectorRegistry()
    metrics.register(_Catalog(service))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(metrics)  # type: ignore[no-untyped-call]
    else:
        metrics.register(_REQUESTS)
    return generate_latest(metrics)


class _Catalog(Collector):
    def __init__(self, service: Service) -> None:
        self.service = service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("catalog_revision", "The revision being served", self.service.snapshot.revision)
        stored = []
        with suppress(DatabaseDown):
            stored = self._stored()
        yield GaugeMetricFamily("catalog_database_up", "Whether the database answers", bool(stored))
        yield from stored

    def _stored(self) -> list[GaugeMetricFamily]:
        enabled = registry.enabled(self.service.settings.sources)
        with self.service.database.read() as connection:
            states, queue = sources.states(connection, including=enabled), proposals.ages(connection)
        now = utcnow()
        age = GaugeMetricFamily("catalog_source_age_seconds", "Since a source's last success", labels=["source"])
        failing = GaugeMetricFamily("catalog_source_failing", "Whether its last attempt failed", labels=["source"])
        for name in enabled:
            state = states[name]
            age.add_metric([name], (now - state.last_success).total_seconds() if state.last_success else float("inf"))
            failing.add_metric([name], bool(state.error))
        size = GaugeMetricFamily("catalog_queue_size", "Open proposals", labels=["status", "kind"])
        oldest = GaugeMetricFamily("catalog_queue_age_seconds", "Age of the oldest one", labels=["status", "kind"])
        for labels in ((status, kind) for status in OPEN for kind in KINDS):
            number, opened_at = queue.get(labels, (0, now))
            size.add_metric(labels, number)
            oldest.add_metric(labels, (now - opened_at).total_seconds())
        return [age, failing, size, oldest]
