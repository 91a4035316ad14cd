"""The promises of curation, over random histories of feeds and decisions."""

import shutil
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import pairwise
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from catalog.curation.compare import deviation
from catalog.pricing.errors import NoPrice
from catalog.pricing.lookup import lookup
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.times import moment, utcnow
from catalog.records import Conflict
from catalog.store import snapshots
from tests.curation.lab import KEY, Lab, quote
from tests.support import price, rates

THRESHOLD = Decimal("0.25")
# Close together, so that agreement, small steps and large ones all occur.
amounts = st.sampled_from(["0", "1.5", "1.7", "2", "2.01", "2.2", "2.4", "2.5", "2.6", "3", "20"])


@st.composite
def prices(draw):
    extras = [
        rates(cache_read=draw(st.sampled_from(["0.2", "0.22", "0.4"]))),
        rates(service="batch", input=draw(st.sampled_from(["1", "1.2", "2"]))),
        rates(context_from=draw(st.sampled_from([200_000, 200_001, 272_001])), input=4),
        rates(window="Mon-Sun 00:00-06:00", input="1.5"),
    ]
    return price(*[extra for extra in extras if draw(st.integers(0, 3)) == 3], input=draw(amounts), output=10)


def quotes(**fields):
    announced = st.dictionaries(st.sampled_from(["2026-08-04"]), prices())
    return st.none() | st.builds(quote, prices(), announces=st.just({}) | announced, **fields)


feeds = st.fixed_dictionaries({}, optional={"a": quotes(), "b": quotes()}).filter(bool) | st.fixed_dictionaries(
    {"own": quotes(official=st.just(True), partial=st.booleans())}
)
decisions = st.sampled_from(["approve", "approve", "reject", "withdraw"]) | prices()
histories = st.lists(feeds | feeds | decisions, min_size=2, max_size=9)


@pytest.fixture(scope="module")
def new_lab(tmp_path_factory):
    template = tmp_path_factory.mktemp("template") / "empty.db"
    with Lab(f"sqlite:///{template}"):
        pass

    @contextmanager
    def new():
        with TemporaryDirectory() as folder, Lab(f"sqlite:///{shutil.copy(template, folder)}") as lab:
            yield lab

    return new


def play(lab, step):
    lab.clock.shift(12 * 3600)
    if isinstance(step, dict):
        lab.sync(**step)
    elif step == "withdraw":
        for version in lab.dossier().timeline.after(utcnow())[:1] if lab.dossier() else ():
            with suppress(Conflict):
                lab.review.withdraw(version.id)
    elif isinstance(step, str):
        for proposal in lab.open[:1]:
            getattr(lab.review, step)(proposal.id)
    else:
        lab.review.set_price(KEY, step)


def decide_again(lab):
    """A changed setting makes a sync decide every entry; this one changes no rule."""
    lab.settings = lab.settings.model_copy(update={"threshold": Decimal(f"{lab.settings.threshold}0")})


@given(histories)
@settings(max_examples=60)
def test_a_repeated_sync_changes_nothing_also_after_a_decision(new_lab, history):
    with new_lab() as lab:
        standing = {"a": None}
        for step in history:
            play(lab, step)
            standing |= step if isinstance(step, dict) else {}
            lab.sync(utcnow(), **standing)  # lets an announced date pass
            before = (lab.snapshot.revision, lab.dossier())
            decide_again(lab)
            lab.sync(utcnow(), **standing)
            assert (lab.snapshot.revision, lab.dossier()) == before


@given(histories)
@settings(max_examples=60)
def test_a_rejected_candidate_is_not_proposed_again(new_lab, history):
    with new_lab() as lab:
        for step in history:
            play(lab, step)
        for _ in range(12):  # each rejection settles a quote, so the queue must run dry
            if lab.open:
                lab.review.reject(lab.open[0].id)
        assert lab.open == []


@given(histories)
@settings(max_examples=25)
def test_the_order_of_sources_within_a_sync_does_not_matter(new_lab, history):
    outcomes = []
    for order in (list, reversed):
        with new_lab() as lab:
            for step in history:
                play(lab, dict(order(step.items())) if isinstance(step, dict) else step)
            outcomes.append(lab.dossier())
    assert outcomes[0] == outcomes[1]


@given(prices(), st.lists(feeds, max_size=8))
@settings(max_examples=80)
def test_no_feeds_move_a_served_rate_past_the_threshold_from_its_reviewed_amount(new_lab, reviewed, later):
    with new_lab() as lab:
        lab.start(a=reviewed)
        for step in later:
            play(lab, step)
        for version in lab.dossier().versions:
            assert deviation(reviewed, version.price) <= THRESHOLD
            assert len(version.price.rates) >= len(reviewed.rates)


@given(histories, prices(), st.lists(feeds, max_size=6))
@settings(max_examples=40)
def test_no_feeds_change_a_price_set_by_hand_even_with_approval_in_bulk(new_lab, history, own, later):
    with new_lab() as lab:
        for step in history:
            play(lab, step)
        start = lab.review.set_price(KEY, own).version.valid_from
        for step in later:
            lab.clock.shift(12 * 3600)
            lab.sync(approve=("official", "confirmed", "single", "conflict"), **step)
        timeline = lab.dossier().timeline
        assert (timeline.at(start).price, timeline.after(start)) == (own, [])


@given(
    st.sampled_from(["1.49", "2.51", "3", "20"]),
    st.sampled_from(["1.5", "2.01", "2.5"]),
    st.permutations("ab"),
    st.data(),
)
@settings(max_examples=40)
def test_large_news_is_queued_whatever_small_news_comes_with_it(new_lab, large, small, names, data):
    loud, quiet = {names[0]: large}, {names[1]: small}
    with new_lab() as lab:
        lab.start(a=2, b=2)
        for step in data.draw(st.sampled_from([[loud | quiet], [loud, quiet], [quiet, loud]])):
            lab.sync(**step)
        assert (lab.proposal.status, lab.proposal.candidate.price.rates[0].amount) == ("pending", Decimal(large))
        assert lab.input() in ("2", "2.01")  # the latter agrees with both lists, and is followed if it comes first


@given(st.lists(st.sampled_from(["1.7", "2", "2.2", "3", "4"]), min_size=3, max_size=6))
@settings(max_examples=30)
def test_a_price_that_comes_back_keeps_the_period_between(new_lab, path):
    with new_lab() as lab:
        days = [f"2026-08-{day + 2:02}" for day in range(len(path))]
        for day, amount in zip(days, path, strict=True):
            lab.sync(day, a=amount, approve=("single",))
        assert [lab.input(at=day) for day in days] == path
        assert len(lab.dossier().versions) == 1 + sum(old != new for old, new in pairwise(path))


def answers(snapshot, revision):
    def answer(day, context):
        try:
            return replace(lookup(snapshot, "acme", "m", at=day, context=context, revision=revision), revision=0)
        except NoPrice as error:
            return error.reason

    return [answer(moment(f"2026-08-0{day}T18:00"), context) for day in range(1, 8) for context in (0, 300_000)]


@given(histories)
@settings(max_examples=40)
def test_no_answer_at_an_old_revision_ever_changes(new_lab, history):
    with new_lab() as lab:
        live, then = Snapshot(), {}
        for step in history:
            play(lab, step)
            with lab.database.read() as connection:
                live = snapshots.latest(connection, live)
            assert then.setdefault(live.revision, answers(live, None)) == answers(live, None)
        # A server's snapshot grows step by step, a new server reads it whole, and a client decodes it.
        for snapshot in (live, lab.snapshot, Snapshot.decode(live.encode())):
            assert {revision: answers(snapshot, revision) for revision in then} == then
