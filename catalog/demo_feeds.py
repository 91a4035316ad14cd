"""Sample feeds for the demo, in each source's real format. The model names are real; the prices are only samples."""

from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Encoder

from catalog.pricing.hosts import MAKERS
from catalog.pricing.money import plain

DAYS_AGO = (90, 60, 30, 0)

# Host, model, name, context limit, then USD per million: input, output, and any cache read and write.
_MODELS = """
anthropic  | claude-sonnet-5         | Claude Sonnet 5       | 1000000 | 2 10 0.2 2.5
anthropic  | claude-opus-5           | Claude Opus 5         | 1000000 | 5 25 0.5 6.25
anthropic  | claude-sonnet-4-5       | Claude Sonnet 4.5     |  200000 | 3 15 0.3 3.75
anthropic  | claude-haiku-4-5        | Claude Haiku 4.5      |  200000 | 1 5 0.1 1.25
anthropic  | claude-haiku-5-5        | Claude Haiku 5.5      | 1000000 | 0.1 0.5 0.01 0.125
openai     | gpt-6.1-sol             | GPT-6.1 Sol           | 1050000 | 2 10 0.1 2.5
openai     | gpt-5.6-luna            | GPT-5.6 Luna          | 1050000 | 1 6 0.1
openai     | gpt-5                   | GPT-5                 |  400000 | 1.25 10 0.125
openai     | gpt-5-mini              | GPT-5 Mini            |  400000 | 0.25 2 0.025
openai     | gpt-4.1                 | GPT-4.1               | 1047576 | 2 8 0.5
openai     | gpt-4o                  | GPT-4o                |  128000 | 2.5 10 1.25
openai     | gpt-4o-mini             | GPT-4o mini           |  128000 | 0.15 0.6 0.075
openai     | o3                      | o3                    |  200000 | 10 40 2.5
google     | gemini-3.1-pro-preview  | Gemini 3.1 Pro        | 1048576 | 2 12 0.2
google     | gemini-2.5-pro          | Gemini 2.5 Pro        | 1048576 | 1.25 10 0.125
google     | gemini-2.5-flash        | Gemini 2.5 Flash      | 1048576 | 0.3 2.5 0.03
google     | gemini-2.5-flash-lite   | Gemini 2.5 Flash-Lite | 1048576 | 0.1 0.4 0.01
xai        | grok-4.6                | Grok 4.6              |  500000 | 2 6 0.5
xai        | grok-4.3                | Grok 4.3              | 1000000 | 1.25 2.5 0.2
deepseek   | deepseek-v4-pro         | DeepSeek V4 Pro       | 1000000 | 1.32 3.96 0.044
deepseek   | deepseek-v3.2           | DeepSeek V3.2         |  128000 | 0.28 0.42 0.028
mistral    | mistral-large-latest    | Mistral Large         |  262144 | 0.5 1.5
mistral    | mistral-small-latest    | Mistral Small         |  262144 | 0.1 0.3
mistral    | codestral-latest        | Codestral             |  256000 | 0.3 0.9
moonshotai | kimi-k3                 | Kimi K3               | 1048576 | 3 15 0.3
zai        | glm-5.2                 | GLM-5.2               | 1000000 | 1.4 4.4 0.26
minimax    | MiniMax-M2.5            | MiniMax M2.5          |  204800 | 0.3 1.2 0.03
cohere     | command-a-03-2025       | Command A             |  256000 | 2.5 10
groq       | openai/gpt-oss-120b     | GPT OSS 120B          |  131072 | 0.15 0.6
groq       | llama-3.3-70b-versatile | Llama 3.3 70B         |  131072 | 0.59 0.79
"""
# Days ago, model, the factor on its rates from then on, and the one source that says so, if not all do.
_CHANGES = (
    (60, "o3", "0.2", ""),
    (60, "gpt-5.6-luna", "0.8", ""),
    (30, "gpt-5.6-luna", "0.25", ""),
    (30, "mistral-small-latest", "1.2", ""),
    (0, "codestral-latest", "1.1", ""),  # small: followed
    (0, "gpt-4o", "0.6", ""),  # large: queued
    (0, "openai/gpt-oss-120b", "2.2", "litellm"),  # a conflict between the lists
    (0, "command-a-03-2025", "1000", "litellm"),  # a unit slip
)
_NEW_TODAY = "claude-haiku-5-5"
_DEARER_NEXT_MONTH = "gemini-2.5-flash-lite"
_OFF_PEAK = "deepseek-v4-pro"
_TIERS = {"gpt-6.1-sol": 272_000, "gemini-3.1-pro-preview": 200_000, "gemini-2.5-pro": 200_000, "grok-4.6": 200_000}
_LITELLM_LABELS = {"google": "gemini", "moonshotai": "moonshot"}
# The models at OpenRouter: each upstream's tag, label and factor on the maker's price. The first is the listed one.
_UPSTREAMS = {
    "claude-sonnet-5": [("anthropic", "Anthropic", "1"), ("amazon-bedrock/eu-west-1", "Amazon Bedrock", "1.1")],
    "gpt-6.1-sol": [("openai", "OpenAI", "1"), ("openai/flex", "OpenAI", "0.5"), ("azure", "Azure", "1.1")],
    "gemini-2.5-pro": [("google-ai-studio", "Google AI Studio", "1"), ("google-vertex", "Google", "1")],
    "deepseek-v3.2": [
        ("deepinfra/fp4", "DeepInfra", "1"),
        ("novita", "Novita", "1.5"),
        ("sambanova", "SambaNova", "10"),
    ],
}
_CORTECS = {
    "claude-opus-5": {"amazon_ireland": "0.98", "google": "1.02"},
    "kimi-k3": {"tensorix": "0.9", "nebius": "0.95"},
}
_PER_EURO = {"USD": "1.1", "GBP": "0.85", "JPY": "170", "CHF": "0.93", "SEK": "11.2"}

Json = dict[str, Any]
_encode = Encoder(decimal_format="number").encode


class _Model(Struct):
    host: str
    id: str
    name: str
    context: int
    rates: list[Decimal]

    def priced(self, *names: str, times: str = "1", per_token: bool = False) -> Json:
        """Its rates under a source's names for input, output, cache read and cache write."""
        factor = Decimal(times) / (10**6 if per_token else 1)
        return {name: Decimal(plain(rate * factor)) for name, rate in zip(names, self.rates, strict=False)}


class _Day(Struct):
    day: date
    is_today: bool
    models: dict[str, _Model]


def write_feeds(directory: Path, today: date) -> None:
    """Write `<source>/<date>.<ext>`. The earlier dates make a history, and today's brings the news to review."""
    for source, build in _SOURCES.items():
        (directory / source).mkdir(parents=True, exist_ok=True)
        for days_ago in DAYS_AGO:
            day = today - timedelta(days_ago)
            feed = build(_Day(day, days_ago == 0, _models(source, days_ago)))
            name, content = (f"{day}.xml", feed.encode()) if isinstance(feed, str) else (f"{day}.json", _encode(feed))
            (directory / source / name).write_bytes(content)


def _models(source: str, days_ago: int) -> dict[str, _Model]:
    models = {}
    for line in _MODELS.strip().splitlines():
        host, model, name, context, rates = (cell.strip() for cell in line.split("|"))
        if model != _NEW_TODAY or days_ago == 0:
            models[model] = _Model(host, model, name, int(context), [Decimal(rate) for rate in rates.split()])
    for since, model, factor, only in _CHANGES:
        if since >= days_ago and only in ("", source):
            models[model].rates = [rate * Decimal(factor) for rate in models[model].rates]
    return models


def _models_dev(day: _Day) -> Json:
    names = ("input", "output", "cache_read", "cache_write")
    feed: Json = {}
    for model in day.models.values():
        cost = model.priced(*names)
        if size := _TIERS.get(model.id):
            cost["tiers"] = [model.priced(*names, times="2") | {"tier": {"type": "context", "size": size}}]
        row: Json = {"id": model.id, "name": model.name, "limit": {"context": model.context}, "cost": cost}
        if model.id.startswith(("claude", "gpt-5", "gpt-6", "o3")):
            row["reasoning_options"] = [{"type": "effort", "values": ["low", "medium", "high"]}]
        feed.setdefault(model.host, {"id": model.host, "models": {}})["models"][model.id] = row
    return feed


def _litellm(day: _Day) -> Json:
    def rates(model: _Model, times: str = "1", suffix: str = "") -> Json:
        caches = ("cache_read_input_token_cost", "cache_creation_input_token_cost")
        names = ("input_cost_per_token", "output_cost_per_token", *caches)
        return model.priced(*[name + suffix for name in names], times=times, per_token=True)

    feed: Json = {"claude-sonnet-latest": {"alias_of": "anthropic/claude-sonnet-5"}}
    for model in day.models.values():
        label = _LITELLM_LABELS.get(model.host, model.host)
        row = {"litellm_provider": label, "mode": "chat", "max_input_tokens": model.context, **rates(model)}
        has_batch = model.host in ("anthropic", "openai", "google")
        if has_batch:
            row |= rates(model, "0.5", "_batches")
            row["search_context_cost_per_query"] = {"search_context_size_medium": Decimal("0.01")}
        if size := _TIERS.get(model.id):
            row |= rates(model, "2", f"_above_{size // 1000}k_tokens")
            row |= rates(model, "1", f"_above_{size // 1000}k_tokens_batches") if has_batch else {}
        if model.host == "anthropic":
            row |= model.priced("cache_creation_input_token_cost_above_1hr", times="2", per_token=True)
        if model.id == _OFF_PEAK:
            row["off_peak_pricing"] = {"hours_utc": "16:00-00:00", **rates(model, "0.5")}
        if model.id == _DEARER_NEXT_MONTH and day.is_today:
            change = rates(model, "1.5") | rates(model, "0.75", "_batches")
            row["scheduled_pricing"] = [{"effective_at": f"{day.day + timedelta(30)}T00:00:00Z", **change}]
        feed[f"{label}/{model.id}"] = row
    return feed


def _router_pricing(model: _Model, times: str) -> Json:
    def rates(factor: Decimal) -> Json:
        names = ("prompt", "completion", "input_cache_read", "input_cache_write")
        return {name: plain(rate) for name, rate in model.priced(*names, times=str(factor), per_token=True).items()}

    pricing = rates(Decimal(times))
    if size := _TIERS.get(model.id):
        pricing["overrides"] = [{"min_prompt_tokens": size, **rates(Decimal(times) * 2)}]
    return pricing


def _router_id(model: _Model) -> str:
    return f"{MAKERS[model.host]}/{model.id}"


def _openrouter(day: _Day) -> Json:
    records: list[Json] = [
        {"id": "openrouter/auto", "name": "Auto Router", "pricing": {"prompt": "-1", "completion": "-1"}}
    ]
    for name, upstreams in _UPSTREAMS.items():
        model = day.models[name]
        pricing = _router_pricing(model, upstreams[0][2])
        records.append(
            {"id": _router_id(model), "name": model.name, "context_length": model.context, "pricing": pricing}
        )
    return {"data": records, "total_count": len(records), "links": {"next": None}}


def _openrouter_endpoints(day: _Day) -> Json:
    answers = {}
    for name, upstreams in _UPSTREAMS.items():
        model = day.models[name]
        shared = {"model_name": model.name, "context_length": model.context}
        rows = [
            {"tag": tag, "provider_name": label, "pricing": _router_pricing(model, times), **shared}
            for tag, label, times in upstreams
        ]
        answers[_router_id(model)] = {"data": {"id": _router_id(model), "endpoints": rows}}
    return {"models": _openrouter(day), "endpoints": answers}


def _requesty(day: _Day) -> Json:
    model = day.models["claude-sonnet-5"]
    names = ("input_price", "output_price", "cached_price", "caching_price")
    shared = {"context_window": model.context, "model_lab": model.host, "model_canonical_name": model.id}
    ids = {f"anthropic/{model.id}": "1", f"vertex/{model.id}@eu": "1.1"}
    records = [{"id": name, **shared, **model.priced(*names, times=by, per_token=True)} for name, by in ids.items()]
    return {"object": "list", "data": records}


def _cortecs(day: _Day) -> Json:
    names = ("input_token", "output_token", "cache_read_cost", "cache_write_cost")
    records = []
    for name, upstreams in _CORTECS.items():
        model = day.models[name]
        details = {
            tag: {"pricing": {"currency": "EUR", **model.priced(*names, times=times)}, "context_size": model.context}
            for tag, times in upstreams.items()
        }
        records.append({"id": name, **next(iter(details.values())), "providers_details": details})
    return {"object": "list", "data": records}


def _eurouter(day: _Day) -> Json:
    offers = [(day.models["claude-sonnet-5"], "USD", "1.1"), (day.models["deepseek-v3.2"], "EUR", "1.25")]
    records = [
        {"id": model.id, "name": model.name, "pricing": _router_pricing(model, times) | {"currency": currency}}
        for model, currency, times in offers
    ]
    return {"data": records}


def _xai(day: _Day) -> Json:
    def ticks(model: _Model, times: str, suffix: str = "") -> Json:
        names = ("prompt_text_token_price", "completion_text_token_price", "cached_prompt_text_token_price")
        return model.priced(*[name + suffix for name in names], times=times)

    records = []
    for model in day.models.values():
        if model.host == "xai":
            record = {"id": model.id, "aliases": [f"{model.id}-latest"], "context_length": model.context}
            if size := _TIERS.get(model.id):
                record |= {"long_context_threshold": size, **ticks(model, "20000", "_long_context")}
            records.append(record | ticks(model, "10000"))
    return {"object": "list", "data": records}


def _ecb(day: _Day) -> str:
    cubes = []
    for on in (day.day - timedelta(back) for back in range(90)):
        if on.weekday() < 5:
            drift = 1 + Decimal(abs(on.toordinal() % 40 - 20) - 10) / 1000
            rates = [f'<Cube currency="{code}" rate="{plain(Decimal(r) * drift)}"/>' for code, r in _PER_EURO.items()]
            cubes.append(f'<Cube time="{on}">{"".join(rates)}</Cube>')
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<gesmes:Envelope xmlns:gesmes="http://www.gesmes.org/xml/2002-08-01"'
        ' xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">'
        f"<gesmes:subject>Sample rates, not the ECB's</gesmes:subject><Cube>{''.join(cubes)}</Cube></gesmes:Envelope>"
    )


_SOURCES: dict[str, Callable[[_Day], Json | str]] = {
    "models-dev": _models_dev,
    "litellm": _litellm,
    "openrouter": _openrouter,
    "openrouter-endpoints": _openrouter_endpoints,
    "requesty": _requesty,
    "cortecs": _cortecs,
    "eurouter": _eurouter,
    "xai": _xai,
    "ecb": _ecb,
}
