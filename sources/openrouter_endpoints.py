"""OpenRouter's upstreams: one request for each model, gathered as `{"models": list, "endpoints": {id: answer}}`."""

from decimal import Decimal
from urllib.parse import quote, urlsplit

from msgspec import Raw, Struct
from msgspec.json import Decoder, encode

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import Feed, FeedError, Http, Info, Quote, Request, Source, check_name
from catalog.pricing.price import STANDARD, service_name
from sources._collector import Collector, is_name, model_list
from sources._openrouter_api import fetch_list, is_variable, read_pricing
from sources._values import ROW_ERRORS, Row, document, inside, limit, read_row, says_free, table, text
from sources.openrouter import HOST, URL, page_of

CONCURRENCY = 8
MAX_MODELS = 5000
# For rows without `service_tier`. Tags in `turbo` and `highspeed` are not here: such rows have set the listed price.
_TAG_SERVICES = {"flex": "flex", "priority": "priority", "fast": "priority", "ultrafast": "ultrafast"}


class _Archive(Struct):
    endpoints: dict[str, Raw]


class _Endpoints(Struct):
    endpoints: list[Raw]


class _Answer(Struct):
    data: _Endpoints | None = None
    error: object = None


_read_archive = Decoder(_Archive).decode
_read_answer = Decoder(_Answer).decode


def fetch(http: Http, request: Request) -> bytes:
    from concurrent.futures import ThreadPoolExecutor  # a replay never needs it

    # An upstream can change its price while the list stays the same, so the list's ETag proves nothing.
    records = model_list(fetch_list(http, request, whole_feed=False))
    models = list(dict.fromkeys(filter(is_name, map(_id, records))))
    if len(models) > MAX_MODELS:
        raise FeedError(f"the list has more than {MAX_MODELS:,} models")
    base = urlsplit(request.url)

    def ask(model: str) -> Raw | FeedError:
        path = f"{base.path.rstrip('/')}/{quote(model, safe='/:')}/endpoints"
        try:
            return document(http.get(base._replace(path=path, query="").geturl()), _one_answer)
        except FeedError as error:
            return error

    with ThreadPoolExecutor(CONCURRENCY) as pool:
        answers = dict(zip(models, pool.map(ask, models), strict=True))
    if answers and all(isinstance(answer, FeedError) for answer in answers.values()):
        raise FeedError(f"the request for every model failed, such as {answers[models[0]]!s}")
    endpoints = {
        model: {"error": {"message": str(answer)}} if isinstance(answer, FeedError) else answer
        for model, answer in answers.items()
    }
    return encode({"models": {"data": records}, "endpoints": endpoints})


def _id(record: Raw) -> str:
    try:
        model = read_row(record).get("id")
    except ROW_ERRORS:
        return ""
    return model if isinstance(model, str) and ".." not in model.split("/") else ""


def _one_answer(body: bytes) -> Raw:
    _read_answer(body)  # one that is not JSON would spoil the whole document
    return Raw(body)


def parse(data: bytes) -> Feed:
    collector = Collector()
    # The key is the id that callers send. The answer's own id is another where OpenRouter redirects a retired model.
    for model, raw in document(data, _read_archive).endpoints.items():
        try:
            check_name("model", model)
            answer = _read_answer(raw)
            if answer.data is None:
                raise BadInput(f"its request failed: {text(inside(answer.error, 'message') or answer.error)}")
            _read_model(collector, model, answer.data.endpoints)
        except ROW_ERRORS as error:
            collector.skip(model, error, HOST, model)
    return collector.finish()


def _read_model(collector: Collector, model: str, rows: list[Raw]) -> None:
    by_tag: dict[str, list[Quote]] = {}
    for raw in rows:
        tag = ""
        try:
            row = read_row(raw)
            tag = row["tag"] if isinstance(row.get("tag"), str) else ""
            check_name("tag", tag)
            if found := _quote(collector, model, tag, row):
                by_tag.setdefault(tag, []).append(found)
        except ROW_ERRORS as error:
            collector.skip(f"{model} via {tag}", error, HOST, model, tag)
    for tag, quotes in by_tag.items():
        if len(quotes) > 1 and len({found.price for found in quotes}) > 1:
            collector.feed.notes.append(f"{HOST}/{model} via {tag}: {len(quotes)} rows share the tag; took the dearest")
        collector.add(f"{model} via {tag}", max(quotes, key=_dearness))


def _quote(collector: Collector, model: str, tag: str, row: Row) -> Quote | None:
    pricing = table(row.get("pricing"), "pricing")
    variable = is_variable(pricing)
    price = None if variable else read_pricing(collector, pricing)
    if not price and not variable:
        return None
    stated = row.get("service_tier", _TAG_SERVICES.get(tag.rpartition("/")[2]))
    service = service_name(text(stated))
    info = Info(
        name=text(row.get("model_name")),
        context_limit=limit(row.get("context_length")),
        url=page_of(model),
        provider=text(row.get("provider_name")),
        service="" if service == STANDARD else service,
    )
    return Quote(HOST, model, price, tag, official=True, free=says_free(model, price), info=info)


def _dearness(found: Quote) -> tuple[Decimal, list[Decimal]]:
    """Input plus output; then every rate, so that the order of the rows never decides."""
    rates = found.price.rates if found.price else ()
    base = [r.amount for r in rates if r.meter in ("input", "output") and not r.context_from and not r.window]
    return sum(base, Decimal(0)), [rate.amount for rate in rates]


source = Source(URL, parse, fetch)
