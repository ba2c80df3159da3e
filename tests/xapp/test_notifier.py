"""Notifications to subscribers that are slow to answer."""

import asyncio
import threading
import time

from support.nodes import connected
from support.policies import put, receiver, sla_target
from support.services import eventually
from tandem_ric.interfaces.a1.types import SLA_TARGET
from tandem_ric.interfaces.http import caller
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.interfaces.security import Security
from tandem_ric.xapp.api import notifications as notifier
from tandem_ric.xapp.state.policy import PolicyRecord, policy_key

NOTIFICATIONS = "tandem_xapp_notifications_total"


def notify_all(url, count, until):
    """Notify `count` policies in this process, until a condition holds."""

    async def run():
        calls = caller.Caller(Security())
        sender = notifier.Notifier(calls, Security(), lambda key: f"{url}/{key}")
        for number in range(count):
            sender.notify(policy_key(SLA_TARGET, str(number)), dict)
        await asyncio.to_thread(eventually, until)
        sender.close()
        await calls.close()

    asyncio.run(run())


def test_3000_notifications_arrive_once_each_though_a_subscriber_keeps_them_waiting(site):
    may_answer, began_s = threading.Event(), []

    def stall():
        began_s.append(time.monotonic())
        may_answer.wait(60)

    with receiver(before_answer=stall) as slow:
        records = {
            policy_key(SLA_TARGET, str(cell)): PolicyRecord(
                policy=sla_target(cells=[cell], guaDlThptPerSlice=1),
                notification_destination=f"{slow.url}/{cell}",
                updated_by="",
                updated_at="",
            ).to_bytes()
            for cell in range(3000)
        }
        open_sdl(None, site.folder).write(Namespace.POLICIES, records)
        xapp = site.xapp().start().wait()
        # Other calls are given up after 4 s.
        eventually(lambda: began_s and time.monotonic() > began_s[0] + 4.5)
        may_answer.set()

        eventually(lambda: xapp.metric(NOTIFICATIONS, result="delivered") == 3000)

        assert xapp.metric(NOTIFICATIONS, result="failed") == 0
        assert len(slow.paths) == len(set(slow.paths)) == 3000


def test_a_wait_longer_than_all_tries_together_loses_nothing(monkeypatch):
    monkeypatch.setattr(notifier, "_TRY_S", 1.0)
    monkeypatch.setattr(notifier, "_BACK_OFF_S", (0.01,))

    with receiver(before_answer=lambda: time.sleep(0.1)) as slow:
        notify_all(slow.url, 400, until=lambda: len(set(slow.paths)) == 400)

        assert slow.next_status() == {}


def test_a_notification_that_is_given_up_is_named_in_a_warning(monkeypatch, caplog):
    monkeypatch.setattr(notifier, "_BACK_OFF_S", (0.01,))

    with receiver((500, {}), (500, {})) as broken:
        notify_all(broken.url, 1, until=lambda: "gave up" in caplog.text)

    assert len(broken.paths) == 2
    assert f"policy '0' of type {SLA_TARGET}: 127.0.0.1 answered 500" in caplog.text


def test_a_new_subscriber_does_not_wait_for_the_one_before(xapp):
    may_answer, policy = threading.Event(), sla_target(guaDlThptPerSlice=1)
    with receiver(before_answer=lambda: may_answer.wait(60)) as hung, receiver() as listener:
        put(xapp, SLA_TARGET, policy, notificationDestination=hung.url)
        failed = xapp.metric(NOTIFICATIONS, result="failed")
        with connected(xapp):
            hung.next_status()
            put(xapp, SLA_TARGET, policy, notificationDestination=listener.url)

        assert listener.next_status()["enforceReason"] == "SCOPE_NOT_APPLICABLE"
        assert xapp.metric(NOTIFICATIONS, result="failed") == failed
        may_answer.set()
