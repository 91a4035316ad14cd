"""Applies the decision to entries, and records approvals. The sync and the review both end here."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from catalog.curation.compare import agree, aligned, extended, percent
from catalog.curation.decide import Follow, Listing, Propose, Withdraw, decide, info_of, link_of, state_of
from catalog.pricing.hosts import MAKERS, link
from catalog.pricing.price import Price
from catalog.pricing.timeline import entry_name
from catalog.records import Approved, Candidate, Claim, Dossier, Proposal, ProposalStatus, Provenance, Rules, Withdrawal
from catalog.store.ledger import Ledger

FOLLOW_RULE = "rule:follow"
ANNOUNCEMENT_RULE = "rule:announcements"
ROUTER = "openrouter"


class Curator:
    """One transaction's worth of curation."""

    def __init__(self, ledger: Ledger, rules: Rules) -> None:
        self.ledger = ledger
        self.rules = rules
        self.counts: Counter[str] = Counter()
        self.cross_checks: list[str] = []

    def settle(self, dossiers: Iterable[Dossier]) -> None:
        """Decide each entry, and the makers' entries whose cross-check it affects."""
        due = {dossier.id: dossier for dossier in dossiers}
        listings = self._listings(due)
        for dossier in due.values():
            self._settle(dossier, listings.get(dossier.id))

    def approve(
        self,
        dossier: Dossier,
        proposal: Proposal,
        by: str,
        note: str = "",
        valid_from: datetime | None = None,
        price: Price | None = None,
        corrected: bool = False,
    ) -> Approved:
        """Settle the dossier afterwards."""
        candidate, ledger = proposal.candidate, self.ledger
        price, start = price or candidate.price, valid_from or candidate.valid_from
        now = dossier.time(ledger.now)
        # A list may have moved without changing the candidate, and is settled too. An announcement that has fallen
        # due since the proposal was made is not: nobody has been shown it.
        claims = [
            claim
            for claim in dossier.claims(candidate.slot(now))
            if any(map(claim.is_same_run, candidate.evidence)) or (candidate.valid_from <= now and not claim.announced)
        ]
        provenance = Provenance(
            "manual" if corrected else "reviewed",
            by,
            now,
            note or candidate.reason,
            overruling(claims, price),
            proposal.id,
            candidate.replaces,
        )
        first_seen = candidate.valid_from if start < candidate.valid_from else None
        # Dated before the version it replaces, it must take over from each later start too, or it would not be served.
        overlapped = [s for s in dossier.timeline.starts if start < s <= candidate.valid_from] if first_seen else []
        ledger.close(dossier, proposal, "approved", by, note)
        self.counts["approved"] += 1
        return [ledger.add_version(dossier, price, at, provenance, first_seen) for at in (start, *overlapped)][-1]

    def _settle(self, dossier: Dossier, listing: Listing | None) -> None:
        ledger, now = self.ledger, dossier.time(self.ledger.now)
        while not isinstance(step := decide(dossier, now, self.rules, listing), Propose):
            match step:
                case Withdraw(version, why):
                    ledger.withdraw(dossier, version, Withdrawal(ANNOUNCEMENT_RULE, now, why, refuses=False))
                case Follow(candidate):
                    self._follow(dossier, candidate)
        self._propose(dossier, step.wanted)
        old, state = dossier.state, state_of(dossier, now, ledger.seen, self.rules, listing)
        if state.unlisted_since and dossier.versions and not (old and old.unlisted_since):
            self.counts["unlisted"] += 1
        if (check := state.cross_check) and not (old and old.cross_check):
            self.cross_checks.append(f"{entry_name(*dossier.key)}: {check.model} differs {percent(check.deviation)}")
        ledger.set_state(dossier, state)

    def _follow(self, dossier: Dossier, candidate: Candidate) -> None:
        replaced = next(version for version in dossier.versions if version.id == candidate.replaces)
        provenance = Provenance(
            "followed",
            FOLLOW_RULE,
            dossier.time(self.ledger.now),
            f"Within {percent(self.rules.threshold)} of the reviewed price. {candidate.reason}",
            candidate.evidence,
            replaces=replaced.id,
            baseline=extended(aligned(replaced.baseline, candidate.price), candidate.price.rates),
        )
        self.ledger.add_version(dossier, candidate.price, candidate.valid_from, provenance)
        self.counts["followed"] += 1

    def _propose(self, dossier: Dossier, wanted: list[tuple[ProposalStatus, Candidate]]) -> None:
        """A proposal never changes: one that differs from what is wanted gives way to a new one of its age."""
        now = dossier.time(self.ledger.now)
        outdated = list(dossier.open)
        for status, candidate in wanted:
            slot = [p for p in outdated if p.candidate.slot(now) == candidate.slot(now)]
            kept = next((p for p in slot if p.status == status and _gist(p.candidate) == _gist(candidate)), None)
            for proposal in slot:
                outdated.remove(proposal)
                if proposal is not kept:
                    self.ledger.close(dossier, proposal, "superseded")
            if kept is None:
                opened_at = min((proposal.opened_at for proposal in slot), default=self.ledger.seen)
                self.ledger.propose(dossier, candidate, status, opened_at)
        for proposal in outdated:
            self.ledger.close(dossier, proposal, "withdrawn")

    def _listings(self, due: dict[int, Dossier]) -> dict[int, Listing]:
        """OpenRouter's listing for each maker's entry in `due`, to which it adds the makers' twins of listings."""
        hosts = {ROUTER, *MAKERS}
        links = {d.id: link_of(d, info_of(d)) for d in due.values() if d.key[0] in hosts and not d.key[2]}
        former = {state.link for entry in links if (state := due[entry].state)}
        related = {d.id: d for d in self.ledger.linked(hosts, {*links.values(), *former})} | {e: due[e] for e in links}
        listed: dict[tuple[str, str], list[Listing]] = defaultdict(list)
        makers = []
        for dossier in related.values():
            host, model, _ = dossier.key
            name = links.get(dossier.id) or link_of(dossier, info_of(dossier))
            if host != ROUTER:
                makers.append((dossier, name))
            elif ":" not in model:  # a suffix such as :batch or :free is another product
                claims = (claim for claim in dossier.claims(self.ledger.now) if claim.official)
                listed[model.partition("/")[0], name] += [Listing(model, claim.price) for claim in claims]
        found, own_ids = {}, {(dossier.key[0], link(dossier.key[1])) for dossier, _ in makers}
        for dossier, name in makers:
            due.setdefault(dossier.id, dossier)
            host, model, _ = dossier.key
            options = listed[MAKERS[host], name]
            # A listing with the very id of one of the maker's entries is not about its faster or cheaper siblings.
            exact = [option for option in options if link(option.model) == link(model)]
            options = exact or [option for option in options if (host, link(option.model)) not in own_ids]
            if len(options) == 1:
                found[dossier.id] = options[0]
        return found


def overruling(claims: Iterable[Claim], price: Price) -> tuple[Claim, ...]:
    """The evidence of a reviewer's decision: whoever says otherwise is overruled."""
    return tuple(claim if agree(price, claim.price) else replace(claim, overruled=True) for claim in claims)


def _gist(candidate: Candidate) -> tuple[object, ...]:
    return (candidate.price, candidate.grade, candidate.valid_from, candidate.replaces)
