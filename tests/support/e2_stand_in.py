"""A stand-in for the E2 agent of OCUDU's DU, built from its captured PDUs.

    with E2StandIn(model, port):
        ...  # run `tandem xapp --gnb sctp://127.0.0.1:PORT` with `local_sctp.ENVIRONMENT`

Leaving the block fails the test if a message came that would have killed the DU.
"""

import json
import re
import select
import socket
import threading
import time
from contextlib import suppress

from support import e2_messages as messages
from support import local_sctp
from tandem_ric.interfaces.e2ap import ccc, kpm, per
from tandem_ric.interfaces.e2ap.pdu import Ie, decode_pdu
from tandem_ric.interfaces.e2ap.procedures import function_id, request_id

# The DU's limits, from its source: a message's bytes, and the changes to one cell in a control.
MAX_BYTES, MAX_CHANGES = 9100, 16
# As the DU reports them, in 0.1 ms: an SDU's wait for its grant, and its wait in a long queue.
SHORT_DELAY, LONG_DELAY = 7.0, 3000.0
_RATIOS = ("rRMPolicyMinRatio", "rRMPolicyMaxRatio", "rRMPolicyDedicatedRatio")


class FatalMessageError(AssertionError):
    """The DU would have died of this message, or silently lost it."""


class E2StandIn:
    """Dials a RIC, and again after each loss. It reports on `model`, and sets its ratios.

    Attributes:
        controls: Each applied control, as a list of (nci, sst, sd, minimum, maximum).
        setups: How many E2 Setups have succeeded.
        subscriptions: The live ones: each request's IEs, its actions, and its period in ms.
        is_answering: While this is False, controls are applied but get no answer.
    """

    def __init__(self, model, port, setup=messages.SETUP_REQUEST, ncis=None, redial_s=0.05):
        self.controls, self.setups, self.subscriptions = [], 0, {}
        self.is_answering = True
        self._model, self._port, self._setup, self._redial_s = model, port, setup, redial_s
        self._ncis = ncis or [cell.nci for cell in messages.CONFIG.cells]
        offer = decode_pdu(setup).ies
        self._kpm_id, self._ccc_id = function_id(offer, kpm.OID), function_id(offer, ccc.OID)
        self._socket = self._failure = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        with suppress(OSError, AttributeError):  # frees a send to a RIC that has stopped reading
            self._socket.shutdown(socket.SHUT_WR)
        self._thread.join()
        if self._failure:
            raise self._failure

    def send(self, pdu):
        """Send the RIC any bytes as one message."""
        self._socket.send(pdu)

    def _run(self):
        try:
            while not self._stopped.is_set():
                with suppress(ConnectionError), local_sctp.dial(self._port) as self._socket:
                    self._serve()
                self.subscriptions = {}
                self._stopped.wait(self._redial_s)
        except Exception as failure:
            self._failure = failure

    def _serve(self):
        self.send(self._setup)
        due_s = time.monotonic()
        while not self._stopped.is_set():
            wait_s = min(max(due_s - time.monotonic(), 0), 0.05)
            if select.select([self._socket], [], [], wait_s)[0]:
                if not (data := self._socket.recv(2**16)):
                    return
                self.handle(data)
            if time.monotonic() >= due_s:
                due_s = time.monotonic() + self._model.period_s
                self._report()

    def handle(self, data):
        if len(data) > MAX_BYTES:
            raise FatalMessageError(f"a message of {len(data)} bytes")
        name, ies = decode_pdu(data)
        if name == "E2setupResponse":
            self.setups += 1
        elif name == "RICsubscriptionRequest" and ies[Ie.FUNCTION_ID] == self._kpm_id:
            self._subscribe(ies)
        elif name == "RICsubscriptionDeleteRequest":
            self.subscriptions.pop(request_id(ies), None)
            self.send(messages.answer(messages.DELETE_RESPONSE, ies))
        elif name == "RICcontrolRequest" and ies[Ie.FUNCTION_ID] == self._ccc_id:
            self._control(ies)

    def _subscribe(self, request):
        if request_id(request) in self.subscriptions:
            raise FatalMessageError("a subscription that repeats a live request id")
        actions = messages.actions_of(request)
        for action in actions.values():
            if action["ricStyleType"] == 4 and messages.names_of(action)[0].startswith("RRU."):
                raise FatalMessageError("style 4 that starts with PRBs, which may be no list")
        trigger = request[Ie.SUBSCRIPTION_DETAILS]["ricEventTriggerDefinition"]
        period_ms = per.decode(kpm.TYPES.EventTrigger, trigger)["formats"][1]["reportingPeriod"]
        self.subscriptions[request_id(request)] = (request, actions, period_ms)
        self.send(messages.subscription_response(request))

    def _report(self):
        if not self.subscriptions:
            return
        ues = list(self._model.ues())
        for request, actions, _ in self.subscriptions.values():
            for number, action in actions.items():
                if message := _indication_message(action, ues):
                    pdu = messages.indication(request, number, message)
                    if len(pdu) <= MAX_BYTES:
                        self.send(pdu)

    def _control(self, request):
        policies = list(_policies(request))
        if any(p["resourceType"] not in ("PRB_DL", "PRB_UL") for _, p in policies):
            return
        is_accepted = any(nci in self._ncis for nci, _ in policies) and all(
            all(ratio in p for ratio in _RATIOS) and p["rRMPolicyDedicatedRatio"]
            for _, p in policies
        )
        if is_accepted:
            self.controls.append([change for nci, p in policies for change in self._apply(nci, p)])
        if self.is_answering and request.get(Ie.CONTROL_ACK_REQUEST) == "ack":
            outcome = messages.CONTROL_ACKNOWLEDGE if is_accepted else messages.CONTROL_FAILURE
            self.send(messages.answer(outcome, request))

    def _apply(self, nci, policy):
        minimum, maximum = policy["rRMPolicyMinRatio"], policy["rRMPolicyMaxRatio"]
        for member in policy["rRMPolicyMemberList"]:
            plmn, snssai = member["plmnId"], member["snssai"]
            sst, sd = snssai["sst"] % 256, int(snssai["sd"], 16) if "sd" in snssai else None
            if nci == self._ncis[0]:  # the model is of one cell
                self._model.set_ratios(plmn["mcc"] + plmn["mnc"], sst, sd, minimum, maximum)
            yield nci, sst, sd, minimum, maximum


def _policies(request):
    """Yield the cell and the new values of each structure in a CCC control."""
    try:
        json.loads(request[Ie.CONTROL_HEADER])
        cells = json.loads(request[Ie.CONTROL_MESSAGE])["controlMessageFormat"]
    except ValueError as error:
        raise FatalMessageError("a control that is not JSON") from error
    if not cells["listOfCellsControlled"]:
        raise FatalMessageError("a control with an empty list of cells")
    for cell in cells["listOfCellsControlled"]:
        structures = cell["listOfConfigurationStructures"]
        if not 1 <= len(structures) <= MAX_CHANGES:
            raise FatalMessageError(f"a control with a list of {len(structures)} structures")
        for structure in structures:
            if "oldValuesOfAttributes" not in structure:
                raise FatalMessageError("a control without oldValuesOfAttributes")
            if re.search(r'Ratio": "', json.dumps(structure)):
                raise FatalMessageError("a control with a ratio as a string")
            nci = int(cell["cellGlobalId"]["nRCellIdentity"], 16)
            yield nci, structure["newValuesOfAttributes"]["ranConfigurationStructure"]


def _indication_message(action, ues):
    """Return what the DU would send for an action, which is nothing if it has no UE to report."""
    names, with_bearer = messages.names_of(action), [ue for ue in ues if ue.has_bearer]
    if action["ricStyleType"] == 1:
        totals = [sum(_measure(ue, name) or 0 for ue in ues) for name in names]
        return messages.node_message(action, totals)
    if action["ricStyleType"] == 4:
        reported = with_bearer
    else:
        asked = [ue["ueId"][1]["gnbCuUeF1apId"] for ue in action["formats"][1]["matchingUeIdList"]]
        reported = [ue for ue in ues if ue.f1ap_id in asked]
    records = {ue.f1ap_id: [] for ue in reported}
    for ue in reported:
        for name in names:
            if with_bearer or name.startswith("RRU."):
                records[ue.f1ap_id].append(_measure(ue, name))
            elif records[ue.f1ap_id]:  # the DU copies the previous value
                records[ue.f1ap_id].append(records[ue.f1ap_id][-1])
            else:
                return None
    return messages.ue_message(action, records) if records else None


def _measure(ue, name):
    if name in ("RRU.PrbUsedDl", "RRU.PrbUsedUl"):
        kbps = ue.dl_kbps if name.endswith("Dl") else ue.ul_kbps
        return int(ue.prbs) if kbps else 0
    if not ue.has_bearer:
        return None
    if name == "DRB.RlcSduDelayDl":
        return (LONG_DELAY if ue.is_backlogged else SHORT_DELAY) if ue.dl_kbps else None
    return float(int({"DRB.UEThpDl": ue.dl_kbps, "DRB.UEThpUl": ue.ul_kbps}[name]))
