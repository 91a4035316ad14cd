"""The cost calculator beside genai-prices and LiteLLM, on the recorded responses.

Each peer is compared on the records that both it and the catalog can price, and the smaller lead is reported.
"""

import io
import json
import logging
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import httpx

from benchmarks.common import CATALOG, Result, best_of, process, python, timed
from catalog import Client
from catalog.pricing.times import moment
from tests.support import SHARED

Json = dict[str, Any]
Peer = Callable[[Json], Json]  # a line of a log, to its total and whatever else the peer tells

ROUNDS = 5
# The best of short turns dodges more noise than the best of long ones, so ours and a peer's last about as long.
LINES, PEER_LINES, PASSES = 50_000, 5_000, 15
_GENAI_HOSTS = {"amazon-bedrock": "aws", "google-vertex": "google", "xai": "x-ai"}
_GENAI_FLAVOURS = {"openai-chat": "chat", "openai-responses": "responses", "openai-embeddings": "embeddings"}
_LITELLM_HOSTS = {"amazon-bedrock": "bedrock", "google": "gemini", "google-vertex": "vertex_ai", "alibaba": "dashscope"}


def run(url: str) -> list[Result]:
    client = Client(url, refresh_every=None, cache_dir=False)
    calls = priced_calls(client)
    leads: dict[str, Result] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, peer in (("genai-prices", _genai_prices()), ("LiteLLM", _litellm())):
            for work, target, ours, theirs in _compare(client, url, _shared(calls, peer), peer, Path(scratch)):
                lead = theirs / ours
                if work not in leads or lead < (leads[work].ratio or 0):
                    title = f"{work}, beside {name}"
                    leads[work] = Result(title, ours, theirs, "µs", lead, f"at least {target}x", lead >= target)
        return [*leads.values(), *_memory(url, calls, Path(scratch)), _import_time()]


def priced_calls(client: Client, least: int = 500) -> list[tuple[Json, str, Decimal]]:
    """Each recorded call that has a price, as a line of a log, with its dialect and total."""
    found = []
    for recording in map(json.loads, (SHARED / "usage" / "bodies.jsonl").read_text().splitlines()):
        line = {"host": recording["host"], "at": recording["date"] or "2026-08-22", "response": recording["body"]}
        for named in (line, line | {"model": recording["request_model"]}):
            answer = client.cost(**named)
            assert all(getattr(answer.usage, name) == count for name, count in recording["expect"].items())
            if answer.total is not None:
                found.append((named | {"labels": {"source": recording["source"]}}, recording["dialect"], answer.total))
                break
    assert len(found) > least, "the catalog does not hold the replayed captures"
    return found


def _shared(calls: list[tuple[Json, str, Decimal]], peer: Peer) -> list[tuple[Json, Decimal]]:
    """The calls that the peer prices too. It is told their dialect; the catalog has to recognise it."""
    shared, agreeing = [], 0
    for line, dialect, total in calls:
        for flavour in (_GENAI_FLAVOURS.get(dialect, "anthropic"), "default"):
            with suppress(Exception):
                if theirs := Decimal(str(peer(line | {"flavour": flavour})["total"])):
                    shared.append((line | {"flavour": flavour}, total))
                    agreeing += abs(theirs - total) <= total / 100
                    break
    assert len(shared) > 200 and agreeing > len(shared) / 2, "the peer is not doing the same work"
    return shared


def shared_with_genai_prices(calls: list[tuple[Json, str, Decimal]]) -> list[tuple[Json, Decimal]]:
    return _shared(calls, _genai_prices())


def _genai_prices() -> Peer:
    import genai_prices

    def price(line: Json) -> Json:
        host = _GENAI_HOSTS.get(line["host"], line["host"])
        found = genai_prices.extract_usage(line["response"], provider_id=host, api_flavor=line["flavour"])
        cost = found.calc_price(genai_request_timestamp=moment(line["at"]))
        return {"total": cost.total_price, "model": cost.model.id, "usage": found.usage, "price": cost}

    return price


def _described(found: Json) -> Json:
    """As much of a log's record as the peer's answer holds."""
    if cost := found.pop("price", None):
        names = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
        found["usage"] = {name: getattr(found["usage"], name) for name in names}
        found["lines"] = {"input": cost.input_price, "output": cost.output_price}
    return found


def _litellm() -> Peer:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    import litellm

    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)

    def price(line: Json) -> Json:
        host, response = _LITELLM_HOSTS.get(line["host"], line["host"]), line["response"]
        return {"total": litellm.completion_cost(response, line.get("model"), custom_llm_provider=host)}

    return price


def _compare(
    client: Client, url: str, shared: list[tuple[Json, Decimal]], peer: Peer, scratch: Path
) -> Iterable[tuple[str, int, float, float]]:
    """Each work with its target, and our and the peer's microseconds for one record."""
    lines, texts = [line for line, _ in shared], [json.dumps(line) + "\n" for line, _ in shared]
    log, empty = scratch / "calls.jsonl", scratch / "empty.jsonl"
    log.write_text("".join(islice(cycle(texts), LINES)))
    empty.touch()
    body = log.read_bytes()

    def ours_in_process() -> None:
        for line in lines * PASSES:
            assert client.cost(line["host"], line["response"], at=line["at"], model=line.get("model")).total is not None

    def theirs_on_a_log() -> None:
        output = io.StringIO()
        for line in map(json.loads, islice(cycle(texts), PEER_LINES)):
            usage = line["response"].get("usage") or line["response"].get("usageMetadata")
            record = _described(peer(line)) | {"host": line["host"], "labels": line["labels"], "raw_usage": usage}
            output.write(json.dumps(record, default=str) + "\n")

    def batch() -> list[bytes]:
        with http.stream("POST", f"{url}/v1/cost/batch", content=body) as answer:
            return list(answer.raise_for_status().iter_raw())

    def command(path: Path) -> Path:
        with (scratch / "costs.jsonl").open("wb") as output:
            subprocess.run(_command(url, path), stdout=output, check=True)
        return scratch / "costs.jsonl"

    with httpx.Client(timeout=120, trust_env=False) as http:
        for output in (b"".join(batch()), command(log).read_bytes()):
            totals = [Decimal(json.loads(record)["total"]) for record in output.splitlines()]
            assert totals == list(islice(cycle(total for _, total in shared), LINES))
        ours, theirs = _best(ours_in_process, lambda: [peer(line) for line in lines], rounds=3 * ROUNDS)
        yield "`Client.cost`", 15, ours / len(lines) / PASSES, theirs / len(lines)
        theirs, served, full, start = _best(theirs_on_a_log, batch, lambda: command(log), lambda: command(empty))
    yield "`/v1/cost/batch`, per record", 10, served / LINES, theirs / PEER_LINES
    # The peers' start is not counted either.
    yield "`catalog cost`, per record", 10, (full - start) / LINES, theirs / PEER_LINES


def _memory(url: str, calls: list[tuple[Json, str, Decimal]], scratch: Path) -> Iterable[Result]:
    """Every line has a unit of its own, and the chat responses have ever new counts of reasoning tokens."""
    peaks: dict[str, list[float]] = {"catalog cost": [], "catalog cost --summary": []}
    for size in (100_000, 1_000_000):
        with (log := scratch / "long.jsonl").open("w") as file:
            for number, (line, dialect, _) in enumerate(islice(cycle(calls), size)):
                if dialect == "openai-chat":
                    details = {"reasoning_tokens": number % 50_021}
                    usage = {"prompt_tokens": 900, "completion_tokens": 60_000, "completion_tokens_details": details}
                    line = line | {"response": line["response"] | {"usage": usage}}
                file.write(json.dumps(line | {"labels": {"unit": f"task-{number}"}}) + "\n")
        for work, found in peaks.items():
            found.append(process(*_command(url, log), *work.split()[2:]).megabytes)
    for work, (short, long) in peaks.items():
        title = f"`{work}`: peak memory for a million lines, beside 100,000"
        yield Result.at_most(title, long, short, "MB", 1.1)


def _import_time() -> Result:
    ours, theirs = best_of(2 * ROUNDS, python("from catalog import Client"), python("import genai_prices"))
    return Result.at_most(
        "`from catalog import Client`, beside `import genai_prices`", ours.seconds, theirs.seconds, "s", 0.5
    )


def _command(url: str, log: Path) -> list[str]:
    return [*CATALOG, "cost", str(log), "--url", url]


def _best(*works: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """Each work's best microseconds. They take turns, so that a busy moment hits all alike."""
    best = [float("inf")] * len(works)
    for _ in range(rounds):
        for position, work in enumerate(works):
            best[position] = min(best[position], timed(work) * 1e6)
    return best
