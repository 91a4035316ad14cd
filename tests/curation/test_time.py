"""When prices and aliases start and end, and what a revision pins."""

from datetime import date
from decimal import Decimal

import pytest

from catalog.curation import sync
from catalog.curation.readings import Reading
from catalog.pricing.errors import NoPrice
from catalog.pricing.feed import AliasQuote, Feed
from catalog.pricing.times import moment
from catalog.records import Conflict
from catalog.usage import cost
from tests.curation.lab import KEY, TRUSTED, proposed_input, quote
from tests.support import price, rates


def test_a_first_version_starts_at_midnight_of_the_first_sighting(lab):
    lab.sync("2026-08-03T15:00", a=2)
    lab.move_to("2026-08-20")
    lab.review.approve(lab.proposal.id)
    assert (lab.input(at="2026-08-02T23:59:59"), lab.input(at="2026-08-03")) == ("not_yet", "2")


def test_faults_27_and_28_a_change_starts_when_seen_and_is_known_from_its_revision(lab):
    lab.start(a=2)
    lab.sync("2026-08-16T16:00", a=1)
    before = lab.snapshot.revision
    lab.move_to("2026-08-20")
    after = lab.review.approve(lab.proposal.id).revision
    assert (lab.input(at="2026-08-16T15:59:59"), lab.input(at="2026-08-16T16:00")) == ("2", "1")
    assert (lab.input(at="2026-08-17", revision=before), lab.input(at="2026-08-17", revision=after)) == ("2", "1")
    assert lab.input(revision=after + 1) == "unknown_revision"


def test_a_price_is_disputed_only_from_the_changes_start(lab):
    lab.start(a=2)
    lab.sync("2026-08-10", a=3)
    assert [lab.lookup(at=day).status for day in ("2026-08-09", "2026-08-10")] == ["approved", "disputed"]


def test_a_backdated_price_says_so_before_its_first_sighting(lab):
    lab.sync(a=2)
    lab.review.approve_many([lab.proposal.id], valid_from=moment("2026-05-01"))
    assert [lab.lookup(at=day).backdated for day in ("2026-05-01", "2026-08-01")] == [True, False]


def test_a_change_dated_before_the_version_it_replaces_is_still_the_one_served(lab):
    lab.start(a=2)
    lab.sync(a=3)
    lab.review.approve(lab.proposal.id, valid_from=moment("2026-07-01"))
    assert (lab.input(at="2026-07-01"), lab.input(), lab.open) == ("3", "3", [])


def test_a_date_given_in_bulk_does_not_wipe_out_an_approved_period(lab):
    lab.start(a=2)
    lab.sync("2026-08-10", a=3)
    lab.review.approve_many([lab.proposal.id], valid_from=moment("2026-07-01"))
    assert (lab.input(at="2026-08-09"), lab.input()) == ("2", "3")


def test_a_change_approved_for_a_later_date_is_not_proposed_again(lab):
    lab.start(a=2)
    lab.sync(a=3)
    lab.review.approve(lab.proposal.id, valid_from=moment("2026-09-01"))
    assert (lab.open, lab.input(), lab.input(at="2026-09-01")) == ([], "2", "3")


def test_a_revert_adds_a_version_and_leaves_old_revisions_alone(lab):
    lab.start(a=2)
    lab.sync("2026-08-10", a=3)
    mistake = lab.review.approve(lab.proposal.id).revision
    lab.review.revert(lab.dossier().versions[0].id)
    lab.sync(a=3)
    assert (lab.input(at="2026-08-10"), lab.input(revision=mistake), lab.open) == ("2", "3", [])
    assert len(lab.dossier().versions) == 3


@pytest.fixture
def promotion(lab):
    """Input 1, and 2 from September, both approved."""
    lab.sync(a=quote(1, announces={"2026-09-01": 2}), approve=TRUSTED)
    return lab


def test_fault_29_an_announced_price_starts_at_its_date(promotion):
    assert (promotion.input(at="2026-08-31T23:59"), promotion.input(at="2026-09-01")) == ("1", "2")
    assert promotion.lookup().valid_to == moment("2026-09-01")


@pytest.mark.parametrize("later", [quote(1, announces={"2026-09-01": 2}), quote(2)])
def test_nothing_happens_when_the_date_passes(promotion, later):
    revision = promotion.snapshot.revision
    promotion.sync("2026-09-02", a=later)
    assert (promotion.open, promotion.input(), promotion.snapshot.revision) == ([], "2", revision)


def test_fault_30_a_rise_that_is_no_longer_announced_is_withdrawn(promotion):
    revision = promotion.snapshot.revision
    promotion.sync("2026-08-10", a=1)
    assert (promotion.input(at="2026-09-01"), promotion.input(at="2026-09-01", revision=revision)) == ("1", "2")


def test_a_rise_that_a_reviewer_withdrew_stays_withdrawn(promotion):
    promotion.review.withdraw(promotion.dossier().versions[1].id)
    for day in ("2026-08-10", "2026-09-02"):
        promotion.sync(day, a=quote(1, announces={"2026-09-01": 2}), approve=TRUSTED)
        assert (promotion.open, promotion.input(at="2026-09-03")) == ([], "1")


def test_a_price_set_by_hand_withdraws_announcements_after_it(promotion):
    promotion.review.set_price(KEY, price(input="0.8", output=10))
    assert (promotion.input(at="2026-09-01"), promotion.proposal.candidate.alone) == ("0.8", True)


def test_a_version_that_has_started_cannot_be_withdrawn(promotion):
    with pytest.raises(Conflict, match="has started"):
        promotion.review.withdraw(promotion.dossier().versions[0].id)


def test_each_announced_date_has_a_proposal_of_its_own(lab):
    lab.start(a=1)
    lab.sync(a=quote(2, announces={"2026-09-01": 3, "2026-10-01": 4}))
    assert [proposed_input(proposal) for proposal in lab.open] == ["2", "3", "4"]
    waiting = lab.open[1]
    lab.sync("2026-09-02", b=None)  # the date passes although the list has not changed
    assert [proposal.id for proposal in lab.open][:1] == [waiting.id] and len(lab.open) == 2


def test_an_expired_promotion_is_never_served(lab):
    lab.sync(a=quote(price(input=0, output=0), announces={"2026-07-16T09:00": 2}), approve=TRUSTED)
    assert (lab.input(), lab.input(at="2026-07-16T08:59")) == ("2", "not_yet")


def test_a_future_price_by_hand_takes_over_without_nagging(lab):
    lab.start(a=2)
    lab.review.set_price(KEY, price(input=4, output=10), moment("2027-01-01"))
    lab.sync(a="2.1")
    assert lab.input() == "2.1"
    lab.sync("2027-01-02", a="2.1", b=None)
    lab.review.set_price(("acme", "other", ""), price(input=1))
    assert (lab.open, lab.input()) == ([], "4")


def test_an_old_capture_does_not_turn_the_clock_back(promotion):
    promotion.sync("2026-09-02", a=2)
    late = Reading("b", moment("2026-08-15"), "test", Feed([quote(1)]))
    sync.apply(promotion.database, promotion.settings, [late], "test")
    assert promotion.input(at="2026-09-02") == "2"


def test_a_reviewers_write_or_a_failed_sync_does_not_date_a_later_replay(lab):
    lab.move_to("2026-12-01")
    lab.review.set_price(("acme", "other", ""), price(input=1))
    sync.apply(lab.database, lab.settings, [Reading("b", moment("2026-12-01"), "test", error="offline")], "test")
    for seen, said in (("2026-08-01", quote(2, announces={"2026-09-01": 4})), ("2026-08-10", quote(2))):
        sync.apply(
            lab.database, lab.settings, [Reading("a", moment(seen), "test", Feed([said]))], "test", approve=TRUSTED
        )
    assert (lab.input(at="2026-08-01"), lab.input()) == ("2", "2")


def test_approving_a_price_does_not_overrule_an_announcement_that_fell_due_meanwhile(lab):
    lab.sync(a=quote(1, announces={"2026-09-01": 2}))
    lab.move_to("2026-09-02")
    lab.review.approve(lab.proposal.id)
    assert (proposed_input(lab.proposal), lab.lookup().status) == ("2", "disputed")


def test_a_lists_future_price_gives_way_to_the_hosts_own_api(promotion):
    promotion.sync(own=quote("1.1", official=True))
    assert promotion.input(at="2026-09-01") == "1.1"


def test_a_change_approved_for_later_is_withdrawn_if_the_source_takes_it_back(lab):
    lab.start(a=2)
    lab.sync(a=4)
    lab.review.approve(lab.proposal.id, valid_from=moment("2026-09-01"))
    lab.sync(a=2)
    assert lab.input(at="2026-09-01") == "2"


def test_a_price_that_gains_a_rate_while_it_waits_keeps_its_start(lab):
    lab.start(a=2)
    lab.sync("2026-08-10", a=4)
    lab.sync("2026-08-20", a=price(input=4, output=10, cache_read=1))
    lab.review.approve(lab.proposal.id)
    assert (lab.input(at="2026-08-09"), lab.input(at="2026-08-10")) == ("2", "4")


def test_fault_18_peak_hours(lab):
    lab.start(a=price(rates(window="Mon-Fri 01:00-04:00", input=4), input=2, output=10))
    times = ("2027-01-04T01:00", "2027-01-04T04:00", "2027-01-02T02:00")
    assert [lab.input(at=at) for at in times] == ["4", "2", "2"]


class TestAliases:
    def sync(self, lab, when, target, *more, **kind):
        aliases = [AliasQuote("acme", "m-latest", target, **kind)] if target else []
        lab.sync(when, a=Feed([quote(2), quote(3, model="n"), *more], aliases), approve=TRUSTED)

    def test_fault_26_an_alias_is_dated(self, lab):
        self.sync(lab, "2026-09-01", "m")
        pinned = lab.snapshot.revision
        self.sync(lab, "2026-10-01", "n")
        assert [lab.lookup("m-latest", at=day).model for day in ("2026-09-30", "2026-10-01")] == ["m", "n"]
        assert lab.lookup("M-Latest", at="2026-10-01", revision=pinned).model == "m"
        self.sync(lab, "2026-11-01", None)
        assert [lab.input(model="m-latest", at=day) for day in ("2026-10-31", "2026-11-01")] == ["3", "unknown"]

    @pytest.mark.parametrize(("official", "expected"), [(True, "3"), (False, "9")])
    def test_only_an_official_alias_outranks_an_entry(self, lab, official, expected):
        self.sync(lab, None, "n", quote(9, model="m-latest"), official=official)
        assert lab.input(model="m-latest") == expected

    def test_an_alias_of_an_alias_follows_it_in_lookups_and_costs(self, lab):
        self.sync(lab, "2026-09-01", "m", quote(9, model="m-latest"), official=True)
        lab.review.set_alias("acme", "prod", "m-latest")
        self.sync(lab, "2026-10-01", "n", quote(9, model="m-latest"), official=True)
        snapshot, days = lab.snapshot, ("2026-09-30", "2026-10-01")
        assert [lab.input(model="prod", at=day) for day in days] == ["2", "3"]
        assert [cost(snapshot, "acme", model="prod", usage={"input": 10**6}, at=day).total for day in days] == [2, 3]

    def test_a_later_entry_in_another_letter_case_leaves_a_pinned_answer_alone(self, lab):
        self.sync(lab, None, "m")
        pinned = lab.snapshot.revision
        self.sync(lab, None, "m", quote(9, model="M-LATEST"))
        assert (lab.input(model="M-latest", revision=pinned), lab.input(model="M-latest")) == ("2", "ambiguous")

    def test_a_reviewers_alias_wins_until_it_is_ended(self, lab):
        self.sync(lab, None, "n", official=True)
        lab.review.set_alias("acme", "m-latest", "m")
        assert lab.input(model="m-latest") == "2"
        lab.review.set_alias("acme", "m-latest", None)
        assert lab.input(model="m-latest") == "3"


class TestCurrencies:
    @pytest.fixture
    def lab(self, lab):
        lab.start(a=price(input=2, currency="EUR"))
        self.publish(lab, {"2026-10-01": {"USD": "1.2", "HRK": "7.5"}, "2026-12-18": {"USD": "1.10", "GBP": "0.88"}})
        return lab

    def publish(self, lab, days):
        rates = {
            date.fromisoformat(day): {c: Decimal(rate) for c, rate in found.items()} for day, found in days.items()
        }
        lab.sync("2026-12-20", ecb=Feed(exchange_rates=rates))

    def test_fault_21_saturday_uses_fridays_rate_and_names_it(self, lab):
        answer = lab.lookup(at="2026-12-19", currency="usd")
        assert (answer.currency, answer.rates["input"]) == ("USD", Decimal("2.2"))
        assert (answer.fx.source, answer.fx.rate, answer.fx.date) == ("EUR", Decimal("1.1"), date(2026, 12, 18))

    def test_any_two_currencies_convert_through_the_euro(self, lab):
        lab.review.set_price(KEY, price(input=11), moment("2026-12-01"))
        assert (lab.input(currency="GBP"), lab.input(currency="EUR")) == ("8.8", "10")

    @pytest.mark.parametrize(
        ("at", "currency", "reason"),
        [("2026-10-12", "USD", "11 days"), ("2026-12-19", "HRK", "dropped"), ("2026-12-19", "XXX", "currency code")],
    )
    def test_a_refusal_gives_the_reason(self, lab, at, currency, reason):
        with pytest.raises(NoPrice, match=reason):
            lab.lookup(at=at, currency=currency)

    def test_a_moving_rate_proposes_nothing_and_leaves_a_pinned_answer_for_ever(self, lab):
        pinned = {"at": "2027-06-01", "currency": "USD", "revision": lab.snapshot.revision}
        self.publish(lab, {"2026-12-18": {"USD": "2"}})
        assert (lab.open, lab.input(currency="USD"), lab.input(**pinned)) == ([], "4", "2.2")
        lab.move_to("2028-01-01")
        assert lab.input(**pinned) == "2.2"
