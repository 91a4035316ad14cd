"""What a reviewer does without a proposal: set a price, revert or withdraw a version, add or end an alias."""

from litestar import Response, get, post

from catalog.api.common import Call, Id, caller, service_of
from catalog.curation.compare import describe
from catalog.curation.review import Outcome
from catalog.pricing.lookup import near_names
from catalog.pricing.timeline import Timeline
from catalog.pricing.times import utcnow
from catalog.records import NotFound
from catalog.review.difference import Difference
from catalog.review.editor import Editor
from catalog.review.entries import history, key_of
from catalog.review.forms import Form, form_of, query_of
from catalog.review.links import entry_url
from catalog.review.page import REFUSALS, redirect, render, require_reviewer
from catalog.review.words import when
from catalog.store import dossiers


@get("/set-price", sync_to_thread=True)
def price_form(request: Call) -> Response[str]:
    require_reviewer(request)
    return _price_form(request, query_of(request))


@post("/set-price", sync_to_thread=True)
def set_price(request: Call) -> Response[str]:
    form = form_of(request)
    if "more" in form:
        return _price_form(request, form)
    try:
        with service_of(request).reviewing(caller(request)) as review:
            outcome = review.set_price(key_of(form), Editor.typed(form).price(), form.valid_from, form["note"])
    except REFUSALS as error:
        return _price_form(request, form, error)
    return _done(request, outcome, "Set the price")


def _price_form(request: Call, form: Form, error: Exception | None = None) -> Response[str]:
    key, editor = key_of(form), Editor.typed(form_of(request))
    entry = service_of(request).snapshot.entries.get(key)
    current = entry.timeline.at(utcnow()) if entry else None
    editor = editor if editor.rows else Editor.of(current.price if current else None)
    return render(request, "set_price.html", error=error, key=key, is_known=entry is not None, editor=editor)


@get("/versions/{id:int}", sync_to_thread=True)
def version(request: Call, id: Id) -> Response[str]:
    return _version(request, id)


@post("/versions/{id:int}/revert", sync_to_thread=True)
def revert(request: Call, id: Id) -> Response[str]:
    form = form_of(request)
    try:
        with service_of(request).reviewing(caller(request)) as review:
            outcome = review.revert(id, form["note"], form.valid_from)
    except REFUSALS as error:
        return _version(request, id, error)
    return _done(request, outcome, f"Reverted to the price of version {id}")


@post("/versions/{id:int}/withdraw", sync_to_thread=True)
def withdraw(request: Call, id: Id) -> Response[str]:
    try:
        with service_of(request).reviewing(caller(request)) as review:
            outcome = review.withdraw(id, form_of(request)["note"])
    except REFUSALS as error:
        return _version(request, id, error)
    return _done(request, outcome, "Withdrew the price")


def _version(request: Call, number: int, error: Exception | None = None) -> Response[str]:
    with service_of(request).database.read() as connection:
        entry = dossiers.entry_of_version(connection, number)
        if entry is None:
            raise NotFound(f"There is no version {number}.")
        dossier = dossiers.load(connection, [entry])[entry]
    now = utcnow()
    step = next(step for step in history(dossier, now) if step.version.id == number)
    current, shown = dossier.timeline.at(now), step.version
    against = current.price if current and current is not shown else None
    difference = Difference.of(against, shown.price, shown.provenance.evidence)
    return render(
        request, "version.html", error=error, key=dossier.key, step=step, current=current, difference=difference
    )


def _done(request: Call, outcome: Outcome, what: str) -> Response[str]:
    """The notice spells out the step, so that a slipped decimal point is seen at once."""
    assert outcome.version is not None
    version = outcome.version
    before = Timeline(other for other in outcome.dossier.versions if other.id != version.id).at(version.valid_from)
    change = describe(before.price if before else None, version.price, most=3)
    notice = f"{what} from {when(version.valid_from)}: {change}."
    if (end := outcome.dossier.timeline.end_of(version)) and end <= utcnow():
        notice += f" It holds only until the next version, of {when(end)}: today's price is unchanged."
    return redirect(request, entry_url(outcome.dossier.key), notice)


@get("/alias", sync_to_thread=True)
def alias_form(request: Call) -> Response[str]:
    require_reviewer(request)
    return _alias_form(request, query_of(request))


@post("/alias", sync_to_thread=True)
def set_alias(request: Call) -> Response[str]:
    form = form_of(request)
    host, name, target, ending = form["host"].lower(), form["name"], form["target"], "end" in form
    try:
        with service_of(request).reviewing(caller(request)) as review:
            review.set_alias(host, name, None if ending else target, form.valid_from, form["note"])
    except REFUSALS as error:
        return _alias_form(request, form, error)
    done = f"Ended the alias {name}." if ending else f"At {host}, {name} is an alias of {target}."
    return redirect(request, entry_url((host, target, "")), done)


def _alias_form(request: Call, form: Form, error: Exception | None = None) -> Response[str]:
    snapshot, host = service_of(request).snapshot, form["host"].lower()
    near = near_names(snapshot, host, form["target"] or form["name"]) if host in snapshot.by_host else ()
    return render(request, "alias.html", error=error, typed=form, near=near)


HANDLERS = [price_form, set_price, version, revert, withdraw, alias_form, set_alias]
