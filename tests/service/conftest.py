import pytest

from tests.harness import TRUSTED, models_dev

LONG = {"input": 2, "output": 10, "tiers": [{"input": 4, "output": 15, "tier": {"type": "context", "size": 200000}}]}


def acme(m=2, **more):
    costs = {
        "m": {"input": m, "output": 10, "cache_read": 0.2},
        "long": LONG,
        "org/tiny": {"input": 0.0000002, "output": 1},
    }
    return models_dev(acme=costs | {name: {"input": rate, "output": 10} for name, rate in more.items()})


@pytest.fixture
def stocked(any_catalog):
    """Three approved models, then a change to `m` (2 to 3) and the new model `n` in the queue."""
    any_catalog.env["CATALOG_SOURCES"] = "models-dev"
    any_catalog.sync("2026-08-01", acme(), "--approve", TRUSTED)
    any_catalog.sync("2026-08-16T1600Z", acme(3, n=1))
    return any_catalog


def waiting(http, model):
    (item,) = http.get("/v1/proposals", params={"model": model}).json()["items"]
    return item


def input_rate(http, model="m", **query):
    answer = http.get(f"/v1/prices/acme/{model}", params=query).json()
    return answer["rates"]["input"] if "rates" in answer else answer["reason"]
