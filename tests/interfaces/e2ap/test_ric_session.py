"""The RIC's answers to what a node sends after E2 Setup."""

import pytest

from support import e2_messages as messages
from support.e2_messages import CONFIG
from tandem_ric.core.messages import RefusalError
from tandem_ric.interfaces.e2ap.controls import ANSWER_TIMEOUT_S, MAX_UNANSWERED
from tandem_ric.interfaces.e2ap.pdu import Ie, decode_pdu, encode_pdu, items_of, list_of
from tandem_ric.interfaces.e2ap.procedures import request_id
from tandem_ric.interfaces.e2ap.session import RicSession
from tandem_ric.interfaces.ocudu.messages import RatioCommand, Reply

CAP = [RatioCommand(None, CONFIG.slice_ids[0], 0, 25)]
SETUP = decode_pdu(messages.SETUP_REQUEST).ies
CAUSE = {Ie.CAUSE: ("misc", "hardware-failure")}


def sent(session):
    return [decode_pdu(pdu) for pdu in session.pop_outgoing()]


def subscribing():
    session = RicSession(CONFIG)
    session.set_up(messages.SETUP_REQUEST)
    session.subscribe()
    return session, sent(session)[-1].ies


@pytest.fixture
def session():
    session, request = subscribing()
    session.handle(messages.subscription_response(request), 0.0)
    assert session.is_subscribed
    return session


def ask(session, name, ies):
    session.handle(encode_pdu(name, {Ie.TRANSACTION_ID: 9, **ies}), 0.0)
    answers = sent(session)
    assert answers[0].ies[Ie.TRANSACTION_ID] == 9
    return answers


@pytest.mark.parametrize(
    ("outcome", "words"),
    [(messages.SUBSCRIPTION_FAILURE, "refused"), (messages.SUBSCRIPTION_RESPONSE, "only some")],
    ids=["failure", "one action of three"],
)
def test_a_subscription_that_is_not_wholly_admitted_is_refused(outcome, words):
    session, request = subscribing()
    with pytest.raises(RefusalError, match=words):
        session.handle(messages.answer(outcome, request), 0.0)
    assert (session.is_subscribed, session.is_subscribing) == (False, False)


def test_a_reset_is_answered_and_reports_are_asked_for_under_a_new_id(session):
    response, request = ask(session, "ResetRequest", CAUSE)
    assert (response.name, request.name) == ("ResetResponse", "RICsubscriptionRequest")
    assert request_id(request.ies) == (1, 2)


def test_a_service_update_ends_the_association_only_if_it_touches_a_function_in_use(session):
    for function, is_ended in ((3, False), (4, True)):
        item = {"ranFunctionID": function, "ranFunctionRevision": 0}
        deleted = {Ie.FUNCTIONS_DELETED: list_of(Ie.FUNCTION_ID_ITEM, [item])}
        assert ask(session, "RICserviceUpdate", deleted)[0].name == "RICserviceUpdateAcknowledge"
        assert bool(session.end_reason) == is_ended


def test_a_configuration_update_has_each_component_acknowledged(session):
    components = items_of(Ie.COMPONENT_ADDED_ITEM, SETUP[Ie.COMPONENTS_ADDED])
    ids = [{k: v for k, v in c.items() if not k.endswith("Configuration")} for c in components]
    update = {
        Ie.COMPONENTS_UPDATED: list_of(Ie.COMPONENT_UPDATED_ITEM, components),
        Ie.COMPONENTS_REMOVED: list_of(Ie.COMPONENT_REMOVED_ITEM, ids),
    }
    ((_, ies),) = ask(session, "E2nodeConfigurationUpdate", update)
    assert len(ies[Ie.COMPONENTS_UPDATED_ACK]) == len(ies[Ie.COMPONENTS_REMOVED_ACK]) == 1


def test_a_removal_is_answered_and_ends_the_association(session):
    assert ask(session, "E2RemovalRequest", {})[0].name == "E2RemovalResponse"
    assert session.end_reason


def test_damage_gets_an_error_indication_but_an_error_indication_gets_none(session):
    for data, answers in ((b"\x00\x05", 1), (encode_pdu("ErrorIndication", CAUSE), 0)):
        with pytest.raises(RefusalError):
            session.handle(data, 0.0)
        assert [pdu.name for pdu in sent(session)] == ["ErrorIndication"] * answers


def test_an_error_indication_may_answer_a_control(session):
    session.controls.add(CAP, 0.0)
    about = {Ie.REQUEST_ID: sent(session)[0].ies[Ie.REQUEST_ID]}
    session.handle(encode_pdu("ErrorIndication", about | CAUSE), 0.0)
    assert session.controls.pop_reply(0.0) == Reply("Error Indication: misc hardware-failure")


def test_controls_wait_for_room_and_a_lost_one_holds_later_replies_until_its_time_is_up(session):
    for _ in range(MAX_UNANSWERED + 1):
        session.controls.add(CAP, 0.0)
    requests = sent(session)
    assert len(requests) == MAX_UNANSWERED
    session.handle(messages.answer(messages.CONTROL_ACKNOWLEDGE, requests[1].ies), 0.0)
    assert len(sent(session)) == 1

    assert session.controls.pop_reply(0.0) is None
    assert "did not answer" in session.controls.pop_reply(ANSWER_TIMEOUT_S).error
    assert session.controls.pop_reply(ANSWER_TIMEOUT_S) == Reply()


def test_indications_of_another_subscription_are_ignored(session):
    assert session.handle(messages.STYLE_4_INDICATION, 0.0) is None
