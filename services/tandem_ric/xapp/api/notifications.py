"""Makes the calls that the `Outbox` asks for, to clients' notificationDestination."""

import asyncio
import logging
import time

from yarl import URL

from tandem_ric.errors import InputError
from tandem_ric.interfaces.http.async_client import CALLS_PER_HOST, AsyncClient
from tandem_ric.interfaces.http.server import every
from tandem_ric.interfaces.security import Security
from tandem_ric.xapp.api import metrics
from tandem_ric.xapp.state.outbox import BACK_OFF_S, Notification, Outbox

log = logging.getLogger(__name__)

MAX_URL_LENGTH = 2048  # a design limit, which common servers accept
# A subscriber that answers one call at a time keeps the others waiting on their connections.
_TRY_S = 30.0


def check_destination(text: str, security: Security) -> URL:
    """Return the URL to call, so that none but the one checked is, or raise `InputError`."""
    try:
        url = URL(text)
        usable = url.scheme in ("http", "https") and url.port and "@" not in url.raw_authority
    except ValueError, IndexError:
        usable = False
    if not usable or len(text) > MAX_URL_LENGTH:
        raise InputError("notificationDestination must be an http(s) URL with no user or password")
    if not security.may_notify(url.raw_host or ""):
        raise InputError("notificationDestination must be on loopback or in TANDEM_NOTIFY_HOSTS")
    return url


async def send_notifications(outbox: Outbox, client: AsyncClient, security: Security) -> None:
    """Keep the calls in flight as the outbox plans them, until this is cancelled."""
    calls: dict[Notification, asyncio.Task[None]] = {}
    changed = asyncio.Event()
    outbox.on_change = changed.set

    async def post(notification: Notification) -> None:
        try:
            # Settings may have changed since the destination was stored.
            url, body = check_destination(notification.url, security), notification.body
            answer = await client.send("POST", url, body, read=False, timeout_s=_TRY_S)
            failure = None if answer.is_success else f"{url.host} answered {answer.status}"
        except Exception as error:  # whatever a subscriber causes, the outbox must hear of it
            failure = str(error) or repr(error)
        metrics.NOTIFICATIONS.labels("failed" if failure else "delivered").inc()
        if failure:
            log.info("a notification failed: %s", failure)
        del calls[notification]
        outbox.on_result(notification, failure, time.monotonic())

    async def follow_plan() -> None:
        planned = outbox.plan(time.monotonic(), CALLS_PER_HOST)
        for notification in calls.keys() - planned:
            calls.pop(notification).cancel()
        calls.update({n: asyncio.create_task(post(n)) for n in planned if n not in calls})

    try:
        await every(BACK_OFF_S[0], follow_plan, changed)
    finally:
        for call in calls.values():
            call.cancel()
