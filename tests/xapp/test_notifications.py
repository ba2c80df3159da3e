"""Notifications to subscribers that are slow to answer."""

import threading
import time

from support.nodes import connected
from support.policies import put, receiver, sla_target
from support.services import eventually
from tandem_ric.interfaces.a1.types import SLA_TARGET
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.xapp.state.policy import PolicyRecord, policy_key

NOTIFICATIONS = "tandem_xapp_notifications_total"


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
