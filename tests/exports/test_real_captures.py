"""On the replayed captures, each real client's cost equals the catalog's, for every exported model."""

import json
import math
from collections import Counter
from datetime import UTC, datetime, timedelta

from catalog.exports.build import export
from catalog.exports.litellm.providers import PROVIDERS
from catalog.exports.served import listings
from catalog.store import snapshots, sources
from catalog.store.database import Database
from tests.exports.support import genai_cost, ours, real_genai_prices, token_calls

# After the last capture. The last exchange rate is older, so prices in euros are left to the small tests.
NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)
# LiteLLM's calculators for these read no service tier but batch, whatever the row says.
NO_SERVICES = {"dashscope", "deepseek", "fireworks_ai", "perplexity", "qwen_ai_platform", "qwencloud", "tencent", "xai"}
UNITS = {
    "image_generation": {"images_out": 2},
    "video_generation": {"seconds_out": 8},
    "audio_transcription": {"seconds_in": 600},
    "audio_speech": {"characters_in": 5000},
    "rerank": {"query": 1},
}


def load(catalog):
    database = Database(catalog.database_url)
    catalog.callback(database.close)
    with database.read() as connection:
        return snapshots.latest(connection), sources.document(connection, "litellm")


def genai_calls(listing, model):
    price = listing.versions[listing.current].price
    yield from token_calls(price, NOW)
    meters = {rate.meter for rate in price.rates}
    yield from ({"usage": {meter: 600}} for meter in meters & {"seconds_in", "characters_in", "query", "pages"})
    if isinstance(model["prices"], list) and not price.windows:
        # Each dated version, on the first day that is wholly its own.
        dated = [
            step["constraint"]["start_date"] for step in model["prices"] if "start_date" in step.get("constraint", ())
        ]
        for start, version in zip(listing.starts, listing.versions, strict=True):
            if start.date().isoformat() >= min(dated) and not version.price.windows:
                at = start + timedelta(days=1) if start.hour else start
                yield from (call | {"at": at} for call in token_calls(version.price, NOW))


def genai_misses(snapshot):
    result = export("genai-prices", snapshot, NOW)
    client, found = real_genai_prices(result.body), {each.key: each for each in listings(snapshot, NOW)}
    misses, checked = [], Counter()
    for provider in json.loads(result.body):
        host = provider["name"]
        for model in provider["models"]:
            for call in genai_calls(found[host, model["id"]], model):
                if (total := ours(snapshot, host, model["id"], call, NOW)) is not None:
                    checked[host, model["id"]] += 1
                    if (theirs := genai_cost(client, host, model["id"], call, NOW)) != total:
                        misses.append((host, model["id"], call, total, theirs))
    return misses, checked, result.rows


def litellm_calls(price, provider, mode):
    if mode in UNITS:
        meters = {rate.meter for rate in price.rates if not rate.variant}
        if mode == "image_generation" and {"input", "output_image"} <= meters and provider != "fal_ai":
            yield {"usage": {"input": 100, "output": 1000, "output_image": 1000}}
        elif UNITS[mode].keys() <= meters:
            yield {"usage": UNITS[mode]} | ({"variant": "1k"} if provider == "xai" and "images_out" in meters else {})
            if mode == "video_generation":
                yield from ({"usage": UNITS[mode], "variant": rate.variant} for rate in price.rates if rate.variant)
        return
    is_claude = provider == "anthropic"
    for call in token_calls(price, NOW):
        service = call["service"]
        if service == "fast" and is_claude:
            yield call | {"usage_fields": {"speed": "fast"}}
        elif service in ("standard", "batch") or (service not in ("fast", "decisions") and provider not in NO_SERVICES):
            yield call
        if service == "standard":
            for region in price.regions:
                if is_claude:
                    yield call | {"region": region, "usage_fields": {"inference_geo": region}}
                elif provider == "openai":
                    yield call | {"region": region, "options": {"data_residency": region}}
                elif provider == "vertex_ai":
                    yield call | {"region": region, "options": {"vertex_location": "us-east5"}}


def litellm_misses(snapshot, stored, real_litellm):
    result = export("litellm", snapshot, NOW, stored)
    rows, found = json.loads(result.body), {each.key: each for each in listings(snapshot, NOW)}
    places = {
        key: (host, name)
        for host, name in found
        if host in PROVIDERS
        for key in (f"{PROVIDERS[host]}/{name}", name)
        if key != name or rows.get(key, {}).get("litellm_provider") == host
    } | stored[1]
    calls, expected = [], []
    for key, row in rows.items():
        if target := row.get("alias_of"):
            host, row = places[target][0], rows[target]
            places[key] = (host, key if (host, key) in found else key.partition("/")[2])
        if key not in places:  # the fallback rules, and the price of one size of image
            continue
        label, listing = row["litellm_provider"], found[places[key]]
        provider = label.removesuffix("_converse") if "-" not in label or "_ai-" not in label else label.split("-")[0]
        for call in litellm_calls(listing.versions[listing.current].price, provider, row.get("mode")):
            if (total := ours(snapshot, *places[key], call, NOW)) is not None:
                service = None if call.get("service") in ("standard", "fast") else call.get("service")
                calls.append(call | {"key": key, "provider": provider, "service": service})
                expected.append(float(total))
    misses = [
        (call, total, theirs)
        for call, total, theirs in zip(calls, expected, real_litellm(result.body, calls, NOW), strict=True)
        if isinstance(theirs, str) or not math.isclose(theirs, total, rel_tol=1e-9)
    ]
    return misses, Counter(call["key"] for call in calls), result.rows


def known_cause(call, theirs):
    """The differences that docs/exports.md lists, and that no row can mend."""
    usage = call["usage"]
    if call["provider"] == "databricks" and "output_image" in usage and isinstance(theirs, str):
        return "refuses images that are paid by the token"
    if call["service"] == "flex" and "cache_read" in usage and 199_000 < usage["input"] < 200_000:
        return "reads no flex rate for cached tokens above 200k"
    if call.get("usage_fields") == {"speed": "fast"} and "cache_write_1h" in usage:
        return "multiplies a 1-hour write that has no fast rate"
    return None


def test_both_clients_bill_what_the_catalog_does(replayed, real_litellm):
    snapshot, stored = load(replayed)
    genai, litellm = genai_misses(snapshot), litellm_misses(snapshot, stored, real_litellm)
    for misses, checked, rows in (genai, litellm):
        print(f"{checked.total():,} calls to {len(checked):,} of {rows:,} models: {len(misses)} differ")
        assert len(checked) > 0.95 * rows > 10_000
    assert genai[0][:5] == []
    assert [miss for miss in litellm[0] if not known_cause(miss[0], miss[2])][:5] == []
    assert len(litellm[0]) <= 8
