"""A throwaway catalog: sample feeds, sent through the real pipeline."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from catalog.curation.run import Syncer
from catalog.demo_feeds import write_feeds
from catalog.pricing.times import utcnow
from catalog.settings import Settings
from catalog.store.database import Database


@contextmanager
def demo() -> Iterator[None]:
    """Points this process's settings at it, whatever they were, so that no sample can enter a real catalog."""
    with TemporaryDirectory(prefix="catalog-demo-") as folder:
        history, latest = Path(folder, "history"), Path(folder, "latest")
        today = utcnow().date()
        write_feeds(history, today)
        names = sorted(path.name for path in history.iterdir())
        for path in list(history.glob(f"*/{today}*")):
            (latest / path.parent.name).mkdir(parents=True, exist_ok=True)
            path.rename(latest / path.parent.name / path.name)

        for name in [name for name in os.environ if name.startswith("CATALOG_") and name != "CATALOG_PUBLIC_READS"]:
            del os.environ[name]
        url = f"sqlite:///{Path(folder, 'demo.db')}"
        os.environ.update(CATALOG_DATABASE_URL=url, CATALOG_DEMO="true", CATALOG_SOURCES=",".join(names))
        settings, database = Settings.load(), Database(url)
        database.migrate()
        Syncer(database, settings, "demo", approve=("official", "confirmed", "single")).replay(history, [])
        Syncer(database, settings, "demo").replay(latest, [])  # today's news is left for the reviewer
        database.close()
        yield
