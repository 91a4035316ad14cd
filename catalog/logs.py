"""Logs go to standard error: one JSON object a line, or coloured text on a terminal."""

import logging
import sys
from functools import cache
from typing import Any


@cache
def logger() -> Any:
    """Made on first use, because most commands log nothing and structlog is slow to import."""
    import structlog

    # Plain tracebacks: the fancier formatters print local variables, and with them tokens and keys.
    render: list[Any] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    if sys.stderr.isatty():
        render = [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
    common: list[Any] = [structlog.stdlib.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    handler = logging.StreamHandler(sys.stderr)
    strip = structlog.stdlib.ProcessorFormatter.remove_processors_meta
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=[strip, *render], foreign_pre_chain=common))
    # Other libraries stay at warnings: httpx would log each URL, and a webhook's URL is its secret.
    logging.getLogger().addHandler(handler)
    logging.getLogger("catalog").setLevel(logging.INFO)
    return structlog.wrap_logger(
        logging.getLogger("catalog"),
        [*common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.stdlib.BoundLogger,
    )
