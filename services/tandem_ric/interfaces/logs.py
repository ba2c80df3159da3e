"""Logs on standard error: one line of key=value pairs per event, with repeats rate-limited."""

import json
import logging
from datetime import UTC, datetime

# Who changed which policy or model. It is never rate-limited.
audit = logging.getLogger("tandem_ric.audit")

# Chosen: enough to show a fault that recurs at every tick, without flooding the log.
_BURST = 5
_WINDOW_S = 10.0


def timestamp() -> str:
    """Return the time now in ISO 8601, in UTC and to the millisecond."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class RepeatFilter(logging.Filter):
    """Passes `_BURST` records per call site and window, and counts those that it drops."""

    def __init__(self) -> None:
        super().__init__()
        self._windows: dict[tuple[str, int], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == audit.name:
            return True
        site = record.pathname, record.lineno
        began, count = self._windows.get(site, (record.created, 0))
        if record.created - began >= _WINDOW_S:
            record.suppressed = max(count - _BURST, 0)
            began, count = record.created, 0
        self._windows[site] = began, count + 1
        return count < _BURST


class KeyValueFormatter(logging.Formatter):
    """Formats a record as one line: `time=… level=… service=… msg="…"`."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        level = "audit" if record.name == audit.name else record.levelname.lower()
        # JSON quoting keeps a user's text on one line.
        line = f"time={timestamp()} level={level} service={self._service} "
        line += f"msg={json.dumps(record.getMessage())}"
        if suppressed := getattr(record, "suppressed", 0):
            line += f" suppressed={suppressed}"
        if record.exc_info:
            line += f" trace={json.dumps(self.formatException(record.exc_info))}"
        return line


def configure_logs(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(KeyValueFormatter(service))
    handler.addFilter(RepeatFilter())
    # Libraries stay at warnings: httpx would log every URL, and a notification's is a secret.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("tandem_ric").setLevel(level.upper())
    audit.setLevel(logging.INFO)
