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
        is_rlc_reporting: While this is False, each UE's last DRB values are repeated.
        is_answering: While this is False, controls are applied but get no answer.
    """

    def __init__(self, model, port, setup=messages.SETUP_REQUEST, ncis=None, redial_s=0.05):
        self.controls, self.setups, self.subscriptions = [], 0, {}
        self.is_answering = self.is_rlc_reporting = True
        self._periods, self._values = 0, {}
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
        self._periods += 1
        ues = {ue.f1ap_id: _measure(ue, self._periods) for ue in self._model.ues()}
        if not self.is_rlc_reporting:
            for number, values in ues.items():
                last = self._values.get(number, {})
                values |= {name: last[name] for name in last if name.startswith("DRB.")}
        self._values = ues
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
    names = messages.names_of(action)
    with_bearer = [number for number, values in ues.items() if "DRB.UEThpDl" in values]
    if action["ricStyleType"] == 1:
        totals = [sum(values.get(name) or 0 for values in ues.values()) for name in names]
        return messages.node_message(action, totals)
    if action["ricStyleType"] == 4:
        records = {number: [] for number in with_bearer}
    else:
        asked = [ue["ueId"][1]["gnbCuUeF1apId"] for ue in action["formats"][1]["matchingUeIdList"]]
        records = {number: [] for number in asked if number in ues}
    for number, record in records.items():
        for name in names:
            if with_bearer or name.startswith("RRU."):
                record.append(ues[number].get(name))
            elif record:  # the DU copies the previous value
                record.append(record[-1])
            else:
                return None
    return messages.ue_message(action, records) if records else None


def _measure(ue, period):
    values = {
        "RRU.PrbUsedDl": int(ue.prbs) if ue.dl_kbps else 0,
        "RRU.PrbUsedUl": int(ue.prbs) if ue.ul_kbps else 0,
    }
    if ue.has_bearer:
        delay = (LONG_DELAY if ue.is_backlogged else SHORT_DELAY) + period % 3 / 8  # real ones vary
        values["DRB.RlcSduDelayDl"] = delay if ue.dl_kbps else None
        values["DRB.UEThpDl"] = float(int(ue.dl_kbps))
        values["DRB.UEThpUl"] = float(int(ue.ul_kbps))
    return values
