"""Scheduled syncs, in a process of their own so that they take no time from lookups. `catalog serve` starts it."""

import sys
from datetime import UTC, timedelta

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.blocking import BlockingScheduler

from catalog.children import work_in_background
from catalog.curation.run import Syncer
from catalog.curation.summary import Summary
from catalog.logs import logger
from catalog.pricing.times import utcnow
from catalog.records import DatabaseDown
from catalog.settings import Settings
from catalog.store.database import Database

# What is due is read from the database each time, so replicas share one schedule and a restart does not shift it.
LONGEST_TICK = timedelta(seconds=5)
PAUSE_AFTER_CRASH = timedelta(minutes=5)


def main() -> None:
    work_in_background(int(sys.argv[1]))
    settings = Settings.load()
    syncer = Syncer(Database(settings.database_url), settings, "schedule")
    # This executor runs the job in the scheduler's own thread, so a long sync just delays the next look.
    scheduler = BlockingScheduler(timezone=UTC, executors={"default": DebugExecutor()})
    not_before = utcnow()

    def tick() -> None:
        nonlocal not_before
        try:
            if utcnow() >= not_before and (summary := syncer.if_due()):
                _report(summary)
        except DatabaseDown:
            pass  # the server logs it, and the next tick tries again
        except Exception:
            logger().exception("sync crashed")
            not_before = utcnow() + min(PAUSE_AFTER_CRASH, settings.sync_every)

    every = min(LONGEST_TICK, settings.sync_every / 5).total_seconds()
    scheduler.add_job(tick, "interval", seconds=every, next_run_time=utcnow(), misfire_grace_time=None, coalesce=True)
    scheduler.start()


def _report(summary: Summary) -> None:
    for state in summary.failed:
        logger().warning("source failed", source=state.name, cause=state.error)
    if len(summary.failed) < len(summary.sources):
        logger().info("synced", result=summary.headline, next="review on the pages, or with `catalog proposals`")
    elif not any(state.last_success for state in summary.failed):
        logger().warning("no source could be reached; still serving. `make demo` shows the catalog on sample prices")


if __name__ == "__main__":
    main()
