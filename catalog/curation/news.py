"""Which of the sources' claims have been dealt with already. Only the others, the news, cause action."""

from datetime import datetime

from msgspec.structs import replace

from catalog.pricing.timeline import Timeline
from catalog.records import Approved, Claim, Dossier


def weigh(
    dossier: Dossier, timeline: Timeline[Approved], claims: list[Claim], at: datetime
) -> tuple[list[Claim], list[Claim]]:
    """The claims, marked where a reviewer overruled them, and the news among them."""
    if not dossier.versions and not dossier.rejected:
        return claims, claims
    weighed, news = [], []
    for claim in claims:
        recorded = _recorded(dossier, timeline, claim, at)
        if _is_rejected(dossier, timeline.at(at), claim):
            claim = replace(claim, overruled=True, rejected=True)
        elif recorded and recorded.overruled:
            claim = replace(claim, overruled=True)
        elif recorded is None and not (dossier.versions and _was_outranked(dossier, claim)):
            news.append(claim)
        weighed.append(claim)
    return weighed, news


def _recorded(dossier: Dossier, timeline: Timeline[Approved], claim: Claim, at: datetime) -> Claim | None:
    """The claim as evidence of a version that has been in force during its run, or that was made from this run."""
    for version in reversed(timeline.versions):
        end = timeline.end_of(version)
        in_force = version.valid_from <= at and (end is None or end > claim.since)
        from_sources = version.provenance.proposal is not None or not version.by_hand
        for known in version.provenance.evidence:
            if claim.repeats(known) and (in_force or (from_sources and claim.since == known.since)):
                return None if _rests_on_retired_source(dossier, version) else known
    return None


def _rests_on_retired_source(dossier: Dossier, version: Approved) -> bool:
    """An official source that is no longer read cannot go on outranking the lists through its last version."""
    officials = [claim.source for claim in version.provenance.evidence if claim.official]
    return bool(officials) and not version.by_hand and dossier.standing.keys().isdisjoint(officials)


def _is_rejected(dossier: Dossier, current: Approved | None, claim: Claim) -> bool:
    for proposal in dossier.rejected:
        candidate = proposal.candidate
        same_base = candidate.replaces == (current.id if current else None)
        for refused in candidate.evidence:
            if refused.source in candidate.backers and (claim.repeats if same_base else claim.is_same_run)(refused):
                return True
    return any(
        known.announced and claim.is_same_run(known)
        for version in dossier.versions
        if version.withdrawal and version.withdrawal.refuses
        for known in version.provenance.evidence
    )


def _was_outranked(dossier: Dossier, claim: Claim) -> bool:
    """When a host drops a model, what a lagging list still says about it is no news."""
    ends = (standing.until for standing in dossier.standing.values())
    return not claim.official and any(end is not None and claim.since < end for end in ends)
