"""The target for what an E2 node sends over SCTP."""

from contextlib import suppress
from math import inf

from support import e2_messages as messages
from tandem_ric.core.messages import RefusalError
from tandem_ric.interfaces.e2ap.measurements import Action
from tandem_ric.interfaces.e2ap.pdu import Ie, decode_pdu, encode_pdu
from tandem_ric.interfaces.e2ap.session import RicSession


def _subscribing():
    session = RicSession(messages.CONFIG)
    session.set_up(messages.SETUP_REQUEST)
    session.subscribe()
    return session


def e2ap(data):
    """As a first message or a later one: each answer is a PDU, and each value is NaN or sane."""
    fresh, session = RicSession(messages.CONFIG), _subscribing()
    session.pop_outgoing()
    with suppress(RefusalError):
        fresh.set_up(data)
    for pdu in (data, _END_OF_PERIOD):
        with suppress(RefusalError):
            report = session.handle(pdu, 0.0)
            for ue in report.ues if report else ():
                assert not any(value < 0 or value == inf for pair in ue[2:] for value in pair)
    for answer in fresh.pop_outgoing() + session.pop_outgoing():
        decode_pdu(answer)


_REQUEST = decode_pdu(_subscribing().pop_outgoing()[-1]).ies
_ACTIONS = messages.actions_of(_REQUEST)
_END_OF_PERIOD = messages.indication(_REQUEST, 1, messages.node_message(_ACTIONS[1], [9.0]))
_UES = {
    Action.BEARER_UES.value: {0: [19e3, 0.0, 139.5, 22, 0], 300: [0.0, 5.0, None, 0, 1]},
    Action.TEST_UES.value: {0: [12, 12], 1: [13, None]},
}
_COMPONENTS = {Ie.COMPONENTS_ADDED: decode_pdu(messages.SETUP_REQUEST).ies[Ie.COMPONENTS_ADDED]}
E2AP_SEEDS = [
    messages.SETUP_REQUEST,
    messages.subscription_response(_REQUEST),
    *(
        messages.indication(_REQUEST, number, messages.ue_message(_ACTIONS[number], ues))
        for number, ues in _UES.items()
    ),
    _END_OF_PERIOD,
    messages.CONTROL_FAILURE,
    encode_pdu("ResetRequest", {Ie.TRANSACTION_ID: 1, Ie.CAUSE: ("misc", "unspecified")}),
    encode_pdu("E2nodeConfigurationUpdate", {Ie.TRANSACTION_ID: 1, **_COMPONENTS}),
]
