"""What a sync does with news. A "fault" is a kind of error that other price lists have made."""

from decimal import Decimal

import pytest

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import AliasQuote, Feed, Info, Skipped
from catalog.pricing.hosts import link
from catalog.pricing.times import moment
from catalog.records import Conflict
from tests.curation.lab import BYSTANDER, KEY, TRUSTED, Lab, proposed_input, quote
from tests.support import price, rates

TIERED = price(rates(context_from=200_001, input=4, output=15), input=2, output=10)
NIGHT = "Mon-Sun 00:00-06:00"


def test_a_new_entry_is_queued_and_not_served(lab):
    lab.sync(a=2)
    assert (lab.proposal.candidate.kind, lab.proposal.candidate.grade) == ("new", "single")
    assert lab.input() == "awaiting_review"


@pytest.mark.parametrize(
    ("old", "new", "queued"),
    [(2, "2.5", False), (2, "1.5", False), (2, "2.51", True), (2, "1.49", True), (0, "0.1", True)],
)
def test_fault_44_the_threshold_is_exact(lab, old, new, queued):
    lab.start(a=old)
    lab.sync(a=new)
    assert [p.status for p in lab.open] == ["pending"] * queued
    assert (lab.input(), lab.lookup().status) == ((str(old), "disputed") if queued else (new, "approved"))


def test_fault_45_small_steps_do_not_add_up(lab):
    lab.start(a=2)
    lab.sync(a="2.4")
    assert lab.dossier().versions[-1].provenance.by == "rule:follow"
    lab.sync(a="2.88")
    assert (lab.input(), lab.proposal.candidate.deviation) == ("2.4", Decimal("0.44"))


def test_an_added_rate_is_measured_from_its_first_served_amount(lab):
    lab.start(a=2)
    for amount in ("1", "1.2", "1.3"):
        lab.sync(a=price(input=2, output=10, cache_read=amount))
    assert lab.lookup().rates["cache_read"] == Decimal("1.2")
    assert lab.proposal.candidate.deviation == Decimal("0.3")


@pytest.mark.parametrize(("slip", "reason"), [(20, "10 times"), (2000, "per million"), (2_000_000, "per million")])
def test_fault_33_a_unit_slip_is_suspect_and_never_approved_in_bulk(lab, slip, reason):
    lab.start(a=2)
    lab.sync(a=slip, approve=(*TRUSTED, "conflict"))
    proposal = lab.proposal
    assert proposal.candidate.grade == "suspect" and reason in proposal.candidate.reason
    assert "on its own" in lab.review.approve_many([proposal.id]).skipped[proposal.id]
    assert lab.input() == "2"


def test_a_second_source_clears_a_large_jump(lab):
    lab.start(a=2, b=2)
    lab.sync(a=20, b=20)
    assert lab.proposal.candidate.grade == "confirmed"


def test_a_source_that_is_silent_on_a_jump_does_not_confirm_it(lab):
    lab.start(a=2, b=price(input=2, output=10, cache_write_1h=4))
    lab.sync(b=price(input=2, output=10, cache_write_1h=12))
    assert lab.proposal.candidate.grade == "single"
    lab.sync(a=6, b=price(input=6, output=10, cache_write_1h=12))
    assert lab.proposal.candidate.grade == "confirmed"


def test_fault_38_zeros_are_suspect_unless_called_free_and_say_nothing_of_other_hosts(lab):
    zeros = price(input=0, output=0, web_search="0.01")
    lab.sync(a=[quote(2), quote(zeros, host="plan"), quote(zeros, host="gift", free=True)])
    grades = {host: lab.dossier((host, "m", "")).open[0].candidate.grade for host in ("acme", "plan", "gift")}
    assert grades == {"acme": "single", "plan": "suspect", "gift": "single"}


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (price(input=2, output=10, currency="EUR"), "currency"),
        (price(input=2), "output is lost"),
        (TIERED, "context tier"),
        (price(rates(window=NIGHT, input=1), input=2, output=10), "time window"),
    ],
)
def test_a_change_of_shape_is_queued_whatever_its_size(lab, new, cause):
    lab.start(a=2)
    lab.sync(a=new)
    assert lab.proposal.status == "pending" and cause in lab.proposal.candidate.cause


def test_fault_42_a_removed_tier_is_gone_once_approved(lab):
    lab.start(a=TIERED)
    lab.sync(a=2)
    assert lab.input(context=300_000) == "4"
    lab.review.approve(lab.proposal.id)
    assert lab.input(context=300_000) == "2"


def test_tier_boundaries_one_token_apart_agree_and_the_hosts_own_wins(lab):
    inclusive = price(rates(context_from=200_000, input=4, output=15), input=2, output=10)
    lab.sync(a=TIERED, b=inclusive)
    assert (lab.proposal.candidate.grade, lab.proposal.candidate.price) == ("confirmed", TIERED)
    lab.review.approve(lab.proposal.id)
    lab.sync(own=quote(inclusive, official=True))
    assert (lab.open, lab.input(context=200_000)) == ([], "4")


def test_different_tier_sizes_conflict_and_are_not_mixed(lab):
    lab.sync(a=TIERED, b=price(rates(context_from=272_001, input=4, output=15), input=2, output=10))
    assert (lab.proposal.candidate.grade, len(lab.proposal.candidate.price.tiers)) == ("conflict", 2)


@pytest.mark.parametrize(("other", "grade", "adds"), [("1.99", "confirmed", True), ("1.9", "conflict", False)])
def test_only_a_source_that_agrees_adds_rates(lab, other, grade, adds):
    lab.sync(a=price(input=2, output=10, cache_read=1), b=price(input=other, output=10, cache_write_1h=4))
    candidate = lab.proposal.candidate
    assert (candidate.grade, proposed_input(lab.proposal)) == (grade, "2")
    assert any(rate.meter == "cache_write_1h" for rate in candidate.price.rates) == adds


def test_a_flat_quote_at_one_windows_price_confirms_the_windowed_one(lab):
    windowed = price(rates(window=NIGHT, input=1, output=5), input=2, output=10)
    lab.sync(b=windowed)
    lab.sync(a=price(input=1, output=5))
    assert (lab.proposal.candidate.grade, lab.proposal.candidate.price) == ("confirmed", windowed)


def test_a_small_change_that_is_contradicted_drifts_until_the_other_source_catches_up(lab):
    lab.start(a=2, b=2)
    lab.sync("2026-08-05", a="2.2")
    assert (lab.proposal.status, lab.input(), lab.lookup().status) == ("drift", "2", "approved")
    lab.sync("2026-08-09", b="2.2")
    assert (lab.open, lab.input(), lab.lookup().valid_from) == ([], "2.2", moment("2026-08-05"))


def test_with_following_off_a_small_change_drifts_and_can_be_approved(catalog):
    with Lab(catalog.database_url, follow=False) as lab:
        lab.start(a=2)
        lab.sync(a="2.1")
        assert (lab.proposal.status, lab.input()) == ("drift", "2")
        lab.review.approve(lab.proposal.id)
        assert lab.input() == "2.1"


def test_a_new_threshold_judges_the_queue_again(lab):
    lab.start(a=2)
    lab.sync(a="2.6")
    lab.settings = lab.settings.model_copy(update={"threshold": Decimal("0.5")})
    lab.sync(b=None)
    assert (lab.open, lab.input()) == ([], "2.6")


def test_an_official_quote_outranks_lists_even_after_it_is_gone(lab):
    lab.start(own=quote(2, official=True), a=2)
    lab.sync(a=5)
    assert lab.open == []
    lab.sync(own=quote("2.2", official=True))
    lab.sync(a="2.3")
    lab.sync(own=None)
    assert (lab.open, lab.input()) == ([], "2.2")


def test_lists_fill_the_gaps_of_a_partial_api_and_keep_them_current(lab):
    def with_batch(amount):
        return price(rates(service="batch", input=amount), input=2, output=10)

    lab.start(own=quote(2, official=True, partial=True), a=with_batch(1))
    lab.sync(a=with_batch("1.1"))
    assert lab.input(service="batch") == "1.1"
    lab.sync(a=with_batch(2))
    assert lab.proposal.candidate.grade == "single"
    lab.review.reject(lab.proposal.id)
    assert (lab.open, lab.input(service="batch")) == ([], "1.1")


def test_fault_43_a_rejected_quote_does_not_return_but_another_does(lab):
    lab.start(a=2)
    lab.sync(a=20)
    lab.review.reject(lab.proposal.id, "per ten million")
    lab.sync(a=20)
    assert (lab.open, lab.lookup().status) == ([], "approved")
    lab.sync(a=3)
    assert proposed_input(lab.proposal) == "3"


def test_rejecting_one_side_of_a_conflict_proposes_the_other(lab):
    lab.sync(a=4, b=5)
    assert (lab.proposal.candidate.grade, proposed_input(lab.proposal)) == ("conflict", "5")
    lab.review.reject(lab.proposal.id)
    assert (lab.proposal.candidate.grade, proposed_input(lab.proposal)) == ("single", "4")


def test_an_overruled_source_no_longer_holds_up_small_changes(lab):
    lab.sync(a=4, b=5)
    lab.review.approve(lab.proposal.id, source="a")
    for amount in ("4.1", "4.2"):
        lab.sync(a=amount)
        assert (lab.open, lab.input()) == ([], amount)


def test_a_rejected_rate_does_not_come_back_with_another_sources_news(lab):
    lab.start(a=2, b=price(input=2, output=10, cache_write_1h=4))
    lab.sync(b=price(input=2, output=10, cache_write_1h=40))
    lab.review.reject(lab.proposal.id)
    lab.sync(a=price(input=2, output=10, cache_read=1))
    assert lab.open == []
    assert lab.lookup().rates == {"input": 2, "output": 10, "cache_read": 1, "cache_write_1h": 4}


def test_a_rejection_can_be_reopened_while_the_quote_stands(lab):
    lab.start(a=2)
    lab.sync(a=3)
    lab.review.reject(first := lab.proposal.id)
    lab.review.reopen(first)
    assert proposed_input(lab.proposal) == "3"
    lab.review.reject(second := lab.proposal.id)
    lab.sync(a=2)
    with pytest.raises(Conflict, match="moved on"):
        lab.review.reopen(second)


def test_a_proposal_is_superseded_with_its_age_and_withdrawn_when_the_price_returns(lab):
    lab.start(a=2)
    lab.sync(a=3)
    first = lab.proposal
    lab.sync(a=4)
    second = lab.proposal
    assert second.id != first.id and second.opened_at == first.opened_at
    with pytest.raises(Conflict, match=f"superseded.*{second.id}"):
        lab.review.approve(first.id)
    lab.sync(a=2)
    assert (lab.status_of(second), lab.lookup().status) == ("withdrawn", "approved")


def test_fault_46_a_proposal_overtaken_by_an_edit_is_refused(lab):
    lab.start(a=2)
    lab.sync(a=3)
    shown = lab.proposal
    lab.review.set_price(KEY, price(input="2.6", output=10))
    with pytest.raises(Conflict):
        lab.review.approve(shown.id)
    assert lab.input() == "2.6"


def test_a_price_set_by_hand_is_only_replaced_by_a_decision_of_its_own(lab):
    lab.start(a=2)
    lab.review.set_price(KEY, price(input="1.5", output=10))
    lab.sync(a=2)
    assert lab.open == []
    lab.sync(a="1.6")
    assert lab.proposal.status == "drift"
    lab.sync(a=3, approve=TRUSTED)
    assert (lab.input(), lab.proposal.candidate.alone) == ("1.5", True)


def test_a_corrected_price_counts_as_set_by_hand(lab):
    lab.sync(a=2)
    lab.review.approve(lab.proposal.id, price=price(input="1.9", output=10))
    lab.sync(a="2.01")
    assert (lab.input(), lab.proposal.status) == ("1.9", "drift")


def test_fault_31_a_delisted_model_keeps_its_price_and_name(lab):
    lab.start(a=quote(2, info=Info(name="M")))
    lab.sync(a=quote(3, info=Info(name="M")))
    lab.sync("2026-11-01", a=None)
    answer = lab.lookup(at="2026-10-15")
    assert (answer.rates["input"], answer.status, answer.name, lab.open) == (2, "unlisted", "M", [])
    lab.sync(a=2)
    assert lab.lookup().status == "approved"


@pytest.mark.parametrize("model", ["m", ""])
def test_a_skipped_row_or_host_keeps_its_last_quote(lab, model):
    lab.start(a=2)
    lab.sync(a=Feed([BYSTANDER], skipped=[Skipped("acme/m", "unreadable", "acme", model)]))
    assert lab.lookup().status == "approved"


def test_fault_37_a_variable_price_is_no_price_whatever_the_lists_say(lab):
    lab.sync(own=quote(None, official=True), a=2, approve=TRUSTED)
    assert lab.input() == "variable_price"


def test_faults_22_to_25_a_name_matches_exactly_or_not_at_all(lab):
    lab.sync(a=[quote(2), quote("2.2", model="eu.m"), quote(1, host="rival")], approve=TRUSTED)
    assert [lab.input(model=name) for name in ("nope", "m-mini", "eu.m", "us.m")] == [
        "unknown",
        "unknown",
        "2.2",
        "unknown",
    ]
    assert lab.input(host="") == "ambiguous"


def test_letter_case_is_forgiven_only_where_one_entry_fits(lab):
    lab.sync(a=[quote(2, model="Solo"), quote(3, model="Twin"), quote(4, model="TWIN")], approve=TRUSTED)
    assert lab.lookup("SOLO", host="ACME").model == "Solo"
    assert [lab.input(model=name) for name in ("Twin", "TWIN", "twin")] == ["3", "4", "ambiguous"]


class TestCrossCheck:
    KEY = ("anthropic", "claude-x-4-5", "")

    def sync(self, lab, listed, **options):
        router = [quote(listed, host="openrouter", model="anthropic/claude-x-4.5", official=True)]
        router += [quote(1, host="openrouter", model="anthropic/claude-x-4.5:batch", official=True)]
        return lab.sync(openrouter=router, **options)

    def test_agreement_confirms_a_single_source_whichever_comes_first(self, lab):
        lab.sync(a=quote(3, host="anthropic", model="claude-x-4-5"))
        assert lab.dossier(self.KEY).open[0].candidate.grade == "single"
        self.sync(lab, 3)
        assert lab.dossier(self.KEY).open[0].candidate.grade == "confirmed"

    def test_a_sibling_of_the_listed_model_is_not_held_against_it(self, lab):
        fast = quote(9, host="anthropic", model="claude-x-4-5-fast", info=Info(canonical="anthropic/claude-x-4-5"))
        self.sync(lab, 3, a=[quote(3, host="anthropic", model="claude-x-4-5"), fast], approve=TRUSTED)
        assert lab.lookup("claude-x-4-5-fast", host="anthropic").cross_check is None

    def test_a_deviation_is_shown_and_logged_but_changes_no_price(self, lab):
        self.sync(lab, 3, a=quote(3, host="anthropic", model="claude-x-4-5"), approve=TRUSTED)
        summary = self.sync(lab, "1.5", approve=TRUSTED)
        answer = lab.lookup("claude-x-4-5", host="anthropic")
        assert (answer.rates["input"], answer.status, answer.cross_check.deviation) == (3, "approved", Decimal("0.5"))
        assert "anthropic/claude-x-4-5" in summary.cross_checks[0]


def test_a_note_must_be_text(lab):
    lab.sync(a=2)
    with pytest.raises(BadInput, match="note"):
        lab.review.approve(lab.proposal.id, "a\0b")
    assert lab.proposal.status == "pending"


def test_a_rejected_quote_neither_adds_rates_nor_vouches_for_a_slip(lab):
    lab.start(a=2, b=2)
    lab.sync(a=price(input="2.2", output=10, cache_read=50, cache_write=1), b=price(input=2, output=10))
    lab.review.reject(lab.proposal.id)
    lab.sync(b="2.2")
    assert lab.lookup().rates == {"input": Decimal("2.2"), "output": 10}
    lab.sync(a=22)
    lab.review.reject(lab.proposal.id)
    lab.sync(b=22, approve=TRUSTED)
    assert lab.proposal.candidate.grade == "suspect"


def test_beside_a_partial_api_any_lists_large_news_is_queued(lab):
    def with_batch(amount):
        return price(rates(service="batch", input=amount), input=2, output=10)

    lab.start(own=quote(2, official=True, partial=True), a=with_batch(1), b=with_batch(1))
    lab.sync(a=with_batch("1.1"), b=with_batch("1.9"))
    assert (lab.proposal.candidate.deviation, lab.input(service="batch")) == (Decimal("0.9"), "1")


def test_a_price_that_the_host_dropped_and_no_list_states_is_unlisted(lab):
    lab.start(own=quote(2, official=True), a=2)
    lab.sync(own=quote(4, official=True), a=4)
    lab.sync(own=None)
    assert (lab.open, lab.input(), lab.lookup().status) == ([], "2", "unlisted")


def test_a_price_by_hand_that_would_never_be_served_is_refused(lab):
    lab.sync(a=Feed([quote(2)], [AliasQuote("acme", "latest", "m", official=True)]), approve=TRUSTED)
    for name, words in (("latest", "alias of m"), ("M", "acme/m already")):
        with pytest.raises(BadInput, match=words):
            lab.review.set_price(("acme", name, ""), price(input=1))


def test_models_are_linked_by_their_name_not_by_a_mode():
    assert link("accounts/fireworks/models/Kimi-K2.5") == link("moonshotai/kimi-k2-5") == link("kimi-k2_5")
    assert link("fal-ai/flux/dev/edit") != link("fal-ai/qwen-image/edit")
    assert link("azure/eu/o3") == link("o3")
