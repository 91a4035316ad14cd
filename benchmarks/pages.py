"""The reviewer's pages, on a running server that holds the full real queue with nothing approved."""

import re
import statistics
import time
from html import unescape

import httpx

from benchmarks.common import Result

PAGE_TARGET_MS = 100
BULK, BULK_TARGET_SECONDS = 10_000, 3
REQUESTS = 9
BUSY_MODEL = "openai/gpt-oss-120b"  # at many hosts, and with many upstreams at the router


def run(url: str, token: str) -> list[Result]:
    """It approves 10,000 proposals, so give it a database that can be thrown away."""
    headers = {"Authorization": f"Bearer {token}", "Accept": "text/html"}
    with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
        waiting = client.get("/v1/proposals", params={"limit": 1}).json()["total"]
        makers = client.get("/v1/proposals", params={"host": "openai", "limit": 1000}).json()["items"]
        longest = max(makers, key=lambda proposal: len(proposal["rates"]))
        rates = len(longest["rates"])
        queued = {
            "overview": "/",
            f"queue of {waiting:,}": "/queue",
            "queue, last page": "/queue?page=9999",
            "queue, search": "/queue?q=claude+sonnet",
            "queue, one maker": "/queue?host=openai&grade=confirmed",
            "first proposal": _link(client, "/queue", "/proposals/"),
            f"proposal of {rates} rates": f"/proposals/{longest['id']}",
            "activity": "/activity",
            "sources": "/sources",
        }
        results = [_page(client, name, path) for name, path in queued.items()]
        results.append(_bulk_approval(client))

        # The rest too, so that the pages below show a full catalog.
        _submit(client, _bulk_form(client, "/queue"), "/queue")
        model = f"/model?host=openai&model={longest['model']}"
        served = {
            "catalog": "/catalog",
            "catalog, search": "/catalog?q=claude+sonnet",
            f"model of {rates} rates, with a cost": f"{model}&input=1000&output=200",
            "model at many hosts": f"/model?host=openrouter&model={BUSY_MODEL}",
            "version": _link(client, model, "/versions/"),
            "set a price": model.replace("/model", "/set-price"),
        }
        return results + [_page(client, name, path) for name, path in served.items()]


def _page(client: httpx.Client, name: str, path: str) -> Result:
    """The median, from the request to the last byte."""
    median = statistics.median(
        client.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(REQUESTS)
    )
    return Result(f"Page: {name}", median, None, "ms", None, f"at most {PAGE_TARGET_MS} ms", median <= PAGE_TARGET_MS)


def _bulk_approval(client: httpx.Client) -> Result:
    """The queue's own form, as it would have been drawn when just 10,000 approvable proposals had arrived."""
    ids: list[int] = []
    query = {"limit": "1000"}
    while len(ids) < BULK:
        page = client.get("/v1/proposals", params=query).json()
        ids += [proposal["id"] for proposal in page["items"] if not proposal["alone"]]
        if page["next"] is None and len(ids) < BULK:
            raise SystemExit(f"The queue holds only {len(ids):,} proposals that can be approved in bulk.")
        query["cursor"] = page["next"]
    form = _bulk_form(client, "/queue") | {"up_to": str(ids[BULK - 1]), "to_approve": str(BULK)}
    seconds = _submit(client, form, "/queue")
    approved = client.get("/v1/proposals", params={"status": "approved", "limit": 1}).json()["total"]
    if approved != BULK:
        raise SystemExit(f"{approved:,} proposals were approved, not {BULK:,}.")
    target = f"at most {BULK_TARGET_SECONDS} s"
    return Result(f"Approve {BULK:,} proposals", seconds, None, "s", None, target, seconds <= BULK_TARGET_SECONDS)


def _bulk_form(client: httpx.Client, path: str) -> dict[str, str]:
    fields = re.findall(r'name="(csrf|up_to|to_approve)" value="(\w+)"', client.get(path).text)
    return dict(fields) | {"action": "approve"}


def _submit(client: httpx.Client, form: dict[str, str], path: str) -> float:
    """Seconds until the answer, by when the prices are stored and served."""
    start = time.perf_counter()
    answer = client.post(path, data=form)
    if answer.status_code != 303:
        raise SystemExit(f"The bulk approval was answered with {answer.status_code}.")
    return time.perf_counter() - start


def _link(client: httpx.Client, path: str, prefix: str) -> str:
    return unescape(re.findall(f'href="({prefix}[^"]+)"', client.get(path).text)[0])
