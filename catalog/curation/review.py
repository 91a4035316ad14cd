"""A reviewer's decisions. Each is one transaction, and each ends by deciding the entry again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec import Struct

from catalog.curation.compare import describe
from catalog.curation.settle import ANNOUNCEMENT_RULE, Curator, overruling
from catalog.options import plural
from catalog.pricing.errors import BadInput
from catalog.pricing.feed import EntryKey, check_name
from catalog.pricing.price import Price
from catalog.pricing.timeline import alias_at, entry_name
from catalog.pricing.times import stamp
from catalog.records import Approved, Conflict, Dossier, NotFound, Proposal, Provenance, Rules, Withdrawal
from catalog.store import dossiers, proposals
from catalog.store.database import Database
from catalog.store.ledger import Ledger, transaction

MAX_NOTE = 2000


class Outcome(Struct):
    """What a decision did."""

    revision: int
    dossier: Dossier
    version: Approved | None = None


class BulkOutcome(Struct):
    revision: int
    decided: list[int]
    skipped: dict[int, str]  # with the reason


class Review:
    def __init__(self, database: Database, rules: Rules, by: str) -> None:
        self.database, self.rules, self.by = database, rules, by

    def approve(
        self,
        number: int,
        note: str = "",
        valid_from: datetime | None = None,
        price: Price | None = None,
        source: str = "",
    ) -> Outcome:
        """`source` picks that source's quote instead. `price` is a correction, which counts as set by hand."""
        with self._curating(note) as curator:
            ledger = curator.ledger
            dossier, proposal = _open_proposal(ledger, number)
            offered = proposal.candidate.price
            if source:
                quotes = {claim.source: claim.price for claim in proposal.candidate.evidence}
                if source not in quotes:
                    raise BadInput(f"Proposal {number} has no quote from {source!r}; it has {', '.join(quotes)}.")
                offered = quotes[source]
            corrected = price is not None and price != offered
            version = curator.approve(dossier, proposal, self.by, note, valid_from, price or offered, corrected)
            if corrected:
                _withdraw_announced_after(ledger, dossier, version.valid_from)
            what = "a corrected price" if corrected else f"the price of {source}" if source else "the price"
            return self._finish(
                curator, dossier, "approve", f"Approved {what} from {stamp(version.valid_from)}", note, version
            )

    def approve_many(self, numbers: Iterable[int], note: str = "", valid_from: datetime | None = None) -> BulkOutcome:
        """Those that are no longer open, or must be approved alone, are skipped and named."""
        with self._curating(note) as curator:
            found, skipped = _open_proposals(curator.ledger, numbers)
            found.sort(key=lambda pair: pair[1].candidate.valid_from)
            decided = []
            for dossier, proposal in found:
                candidate = proposal.candidate
                if candidate.alone:
                    why = "is suspect" if candidate.grade == "suspect" else "would replace a price set by hand"
                    skipped[proposal.id] = f"Proposal {proposal.id} {why}, so it must be approved on its own."
                    continue
                start = (
                    valid_from
                    if valid_from and _takes_bulk_date(dossier, proposal, valid_from, curator.ledger.now)
                    else None
                )
                curator.approve(dossier, proposal, self.by, note, start)
                decided.append((dossier, proposal.id))
            return self._finish_many(curator, "approve", "Approved", decided, skipped, note)

    def reject(self, number: int, note: str = "") -> Outcome:
        with self._curating(note) as curator:
            dossier, proposal = _open_proposal(curator.ledger, number)
            curator.ledger.close(dossier, proposal, "rejected", self.by, note)
            summary = f"Rejected proposal {number}: {describe(None, proposal.candidate.price)}"
            return self._finish(curator, dossier, "reject", summary, note)

    def reject_many(self, numbers: Iterable[int], note: str = "") -> BulkOutcome:
        with self._curating(note) as curator:
            found, skipped = _open_proposals(curator.ledger, numbers)
            for dossier, proposal in found:
                curator.ledger.close(dossier, proposal, "rejected", self.by, note)
            return self._finish_many(curator, "reject", "Rejected", [(d, p.id) for d, p in found], skipped, note)

    def reopen(self, number: int) -> Outcome:
        """Forget a rejection, so that its quotes are news again."""
        with self._curating() as curator:
            ledger = curator.ledger
            dossier = _owner(ledger, number)
            proposal = next((proposal for proposal in dossier.rejected if proposal.id == number), None)
            if proposal is None:
                raise Conflict(f"Proposal {number} is not a rejected one, so it cannot be reopened.")
            ledger.close(dossier, proposal, "reopened", self.by, proposal.note)
            outcome = self._finish(curator, dossier, "reopen", f"Reopened proposal {number}")
            if not dossier.open and not any(version.revision == ledger.revision for version in dossier.versions):
                raise Conflict(
                    f"The sources or the approved price have moved on since proposal {number}, so there is nothing "
                    "to reopen. To use its price, set it by hand."
                )
            return outcome

    def set_price(self, key: EntryKey, price: Price, valid_from: datetime | None = None, note: str = "") -> Outcome:
        host, model, upstream = key = (key[0].lower(), key[1], key[2])
        _check_host(host)
        check_name("model", model)
        if upstream:
            check_name("upstream", upstream)
        with self._curating(note) as curator:
            ledger = curator.ledger
            known = dossiers.entry_id(ledger.connection, key)
            _check_it_would_be_served(ledger, key, valid_from or ledger.now, is_new=known is None)
            dossier = ledger.create(key) if known is None else ledger.open([known])[0]
            version = self._set_by_hand(ledger, dossier, price, valid_from or dossier.time(ledger.now), note)
            return self._finish(
                curator, dossier, "set", f"Set the price from {stamp(version.valid_from)}", note, version
            )

    def revert(self, number: int, note: str = "", valid_from: datetime | None = None) -> Outcome:
        """Bring back an earlier version's price. By default it replaces the current one from that one's start."""
        with self._curating(note) as curator:
            ledger = curator.ledger
            dossier, earlier = _version(ledger, number)
            current = dossier.timeline.at(ledger.now)
            if current and current.price == earlier.price and valid_from is None:
                raise Conflict(f"The price of version {number} is the one in force already.")
            start = valid_from or (current.valid_from if current else ledger.now)
            summary = f"Reverted to version {number} from {stamp(start)}"
            version = self._set_by_hand(ledger, dossier, earlier.price, start, note or summary)
            return self._finish(curator, dossier, "revert", summary, note, version)

    def withdraw(self, number: int, note: str = "") -> Outcome:
        with self._curating(note) as curator:
            ledger = curator.ledger
            dossier, version = _version(ledger, number)
            if version.withdrawn:
                raise Conflict(f"Version {number} is withdrawn already.")
            if version.valid_from <= ledger.now:
                raise Conflict(f"Version {number} has started, so it cannot be withdrawn. Revert it, or set a price.")
            version = ledger.withdraw(dossier, version, Withdrawal(self.by, ledger.now, note, not version.by_hand))
            summary = f"Withdrew the price from {stamp(version.valid_from)}"
            return self._finish(curator, dossier, "withdraw", summary, note, version)

    def set_alias(
        self, host: str, name: str, target: str | None, valid_from: datetime | None = None, note: str = ""
    ) -> int:
        """A `target` of None ends the reviewer's alias. Returns the revision."""
        _check_host(host := host.lower())
        check_name("name for an alias", name)
        with self._curating(note) as curator:
            ledger = curator.ledger
            dossier = None
            if target is not None:
                check_name("model", target)
                dossier = dossiers.dossier(ledger.connection, (host, target, ""))
                if dossier is None or name == target:
                    raise BadInput(
                        f"An alias must point to another model of {host}, by its exact id; {target!r} is none."
                    )
            ledger.add_alias(host, name, target, valid_from or ledger.now)
            summary = f"Made {name} an alias" if target else f"Ended the alias {entry_name(host, name)}"
            ledger.log(self.by, "alias", summary, note, dossier)
            return ledger.revision

    @contextmanager
    def _curating(self, note: str = "") -> Iterator[Curator]:
        if len(note) > MAX_NOTE or not "".join(note.split()).isprintable():
            raise BadInput(f"A note is at most {MAX_NOTE:,} characters of printable text.")
        with transaction(self.database) as ledger:
            yield Curator(ledger, self.rules)

    def _set_by_hand(self, ledger: Ledger, dossier: Dossier, price: Price, start: datetime, note: str) -> Approved:
        now = dossier.time(ledger.now)
        evidence = overruling(dossier.claims(max(start, now)), price)
        _withdraw_announced_after(ledger, dossier, start)
        return ledger.add_version(dossier, price, start, Provenance("manual", self.by, now, note, evidence))

    def _finish(
        self,
        curator: Curator,
        dossier: Dossier,
        action: str,
        summary: str,
        note: str = "",
        version: Approved | None = None,
    ) -> Outcome:
        curator.settle([dossier])
        curator.ledger.log(self.by, action, summary, note, dossier)
        return Outcome(curator.ledger.resulting_revision, dossier, version)

    def _finish_many(
        self,
        curator: Curator,
        action: str,
        verb: str,
        decided: list[tuple[Dossier, int]],
        skipped: dict[int, str],
        note: str,
    ) -> BulkOutcome:
        if decided:
            curator.settle(dossier for dossier, _ in decided)
            hosts = sorted({dossier.key[0] for dossier, _ in decided})
            where = ", ".join(hosts) if len(hosts) < 4 else plural(len(hosts), "host")
            only = decided[0][0] if len(decided) == 1 else None
            curator.ledger.log(self.by, action, f"{verb} {plural(len(decided), 'proposal')} at {where}", note, only)
        return BulkOutcome(curator.ledger.resulting_revision, sorted(number for _, number in decided), skipped)


def _takes_bulk_date(dossier: Dossier, proposal: Proposal, start: datetime, now: datetime) -> bool:
    """One date for thousands must not bring an announced price forward, or wipe out an approved period."""
    replaced = (version for version in dossier.versions if version.id == proposal.candidate.replaces)
    return proposal.candidate.valid_from <= now and all(version.valid_from < start for version in replaced)


def _withdraw_announced_after(ledger: Ledger, dossier: Dossier, start: datetime) -> None:
    for version in list(dossier.versions):
        if not version.withdrawn and not version.by_hand and version.valid_from > max(start, ledger.now):
            why = "A price was set by hand before it."
            ledger.withdraw(dossier, version, Withdrawal(ANNOUNCEMENT_RULE, ledger.now, why, refuses=False))


def _check_it_would_be_served(ledger: Ledger, key: EntryKey, start: datetime, is_new: bool) -> None:
    host, model, _ = key
    alias = alias_at(dossiers.alias_history(ledger.connection, host, model), max(start, ledger.now), None)
    if alias and alias.outranks_entry:
        raise BadInput(f"{entry_name(host, model)} is an alias of {alias.target}: set the price of that model.")
    if is_new and (twin := dossiers.other_spelling(ledger.connection, key)):
        raise BadInput(f"The catalog has {entry_name(*twin)} already: set the price under that spelling.")


def _check_host(host: str) -> None:
    check_name("host", host)
    if "/" in host:
        raise BadInput(f"{host!r} is not a host: a host's id has no slash")


def _owner(ledger: Ledger, number: int) -> Dossier:
    entry = proposals.owners(ledger.connection, [number]).get(number)
    if entry is None:
        raise NotFound(f"There is no proposal {number}.")
    return ledger.open([entry])[0]


def _open_proposal(ledger: Ledger, number: int) -> tuple[Dossier, Proposal]:
    _owner(ledger, number)
    found, skipped = _open_proposals(ledger, [number])
    if skipped:
        raise Conflict(skipped[number])
    return found[0]


def _open_proposals(ledger: Ledger, numbers: Iterable[int]) -> tuple[list[tuple[Dossier, Proposal]], dict[int, str]]:
    wanted = set(numbers)
    owners = proposals.owners(ledger.connection, wanted)
    found = [(d, p) for d in ledger.open(sorted(set(owners.values()))) for p in d.open if p.id in wanted]
    skipped = {number: f"There is no proposal {number}." for number in wanted - owners.keys()}
    for item in proposals.items(ledger.connection, sorted(owners.keys() - {proposal.id for _, proposal in found})):
        closed = item.proposal
        successors = ", ".join(str(proposal.id) for proposal in ledger.opened[owners[closed.id]].open)
        skipped[closed.id] = (
            f"Proposal {closed.id} is no longer open: it was {closed.status}"
            f"{f' by {closed.closed_by}' if closed.closed_by else ''}."
            f"{f' Open now for {entry_name(*item.key)}: {successors}.' if successors else ''}"
        )
    return found, skipped


def _version(ledger: Ledger, number: int) -> tuple[Dossier, Approved]:
    entry = dossiers.entry_of_version(ledger.connection, number)
    if entry is None:
        raise NotFound(f"There is no version {number}.")
    dossier = ledger.open([entry])[0]
    return dossier, next(version for version in dossier.versions if version.id == number)
