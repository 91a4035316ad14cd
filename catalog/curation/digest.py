"""One chat message after a sync that needs a reviewer or an operator."""

import html

from catalog.curation.compare import describe
from catalog.curation.summary import Summary
from catalog.logs import logger
from catalog.pricing.timeline import entry_name
from catalog.settings import Settings
from catalog.store import proposals
from catalog.store.database import Database

SHOWN = 10
TIMEOUT_SECONDS = 5


def send(database: Database, settings: Settings, summary: Summary) -> None:
    """Never raises: the sync is done, whatever becomes of the message."""
    queued = {number for number, kind in summary.opened.items() if kind != "drifting"}
    if settings.webhook_url is None or not (queued or summary.newly_failing):
        return
    import httpx

    try:
        with database.read() as connection:
            wanted = proposals.Filter(kind="change", after=min(queued, default=0) - 1)
            changes = proposals.page(connection, wanted, SHOWN) if queued else []
        message = {"text": _text(summary, changes), "mrkdwn": False, "unfurl_links": False, "parse": "none"}
        with httpx.stream(
            "POST", settings.webhook_url.get_secret_value(), json=message, timeout=TIMEOUT_SECONDS
        ) as answer:
            if not answer.is_success:
                logger().warning("the webhook refused the digest", status=answer.status_code)
    except Exception as error:
        # Only the error's type: its text may hold the URL, which is the webhook's secret.
        logger().warning("the digest was not sent", error=type(error).__name__)


def _text(summary: Summary, changes: list[proposals.Item]) -> str:
    lines = [f"Price catalog: {summary.headline}."]
    lines += [f"Source {state.name} failed: {state.error}" for state in summary.failed[:SHOWN]]
    for item in changes:
        candidate = item.proposal.candidate
        lines.append(f"• {entry_name(*item.key)}: {describe(item.approved, candidate.price)} ({candidate.grade})")
    lines.append("Review with `catalog proposals`, or on the catalog's pages.")
    # Slack acts on <…> only; Mattermost and others also on a bare @channel, which a zero-width space defuses.
    return html.escape("\n".join(lines), quote=False).replace("@", "@\u200b")
