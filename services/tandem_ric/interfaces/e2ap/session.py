"""The RIC's state for one E2 node, from its E2 Setup Request on."""

from tandem_ric.core.messages import Cause, RefusalError
from tandem_ric.interfaces.e2ap import ccc, kpm, procedures
from tandem_ric.interfaces.e2ap.controls import Controls
from tandem_ric.interfaces.e2ap.measurements import ReportCollector
from tandem_ric.interfaces.e2ap.pdu import Ie, Ies, decode_pdu
from tandem_ric.interfaces.e2ap.procedures import NodeId, RequestId, cause_text, request_id
from tandem_ric.interfaces.ocudu.config import GnbConfig
from tandem_ric.interfaces.ocudu.messages import Report

_REQUESTOR = 1  # any number but that of controls
_MAX_INSTANCE = 65_535  # E2AP's largest RIC Instance ID


class RicSession:
    """Takes a node's PDUs, and gives those to send through `pop_outgoing`.

    Attributes:
        is_subscribed: Whether the node has admitted a subscription, and not yet deleted it.
        end_reason: Once set, the association should be closed, so that the node sets up anew.
    """

    def __init__(self, config: GnbConfig) -> None:
        self.is_subscribed = False
        self.end_reason: str | None = None
        self.controls = Controls(config, None)
        self._config = config
        self._outgoing: list[bytes] = []
        self._kpm_id = 0
        self._ccc_id: int | None = None
        self._instance = 0
        self._subscription: RequestId | None = None
        self._collector: ReportCollector | None = None

    @property
    def can_control(self) -> bool:
        return self._ccc_id is not None

    @property
    def is_subscribing(self) -> bool:
        return self._subscription is not None and not self.is_subscribed

    @property
    def stale_ms(self) -> int:
        """As `ReportCollector.stale_ms`."""
        return self._collector.stale_ms if self._collector else 0

    def set_up(self, data: bytes) -> None:
        """Answer the node's first PDU. Raises `RefusalError` unless it is the configured gNB's."""
        name, setup = decode_pdu(data)
        if name != "E2setupRequest":
            raise RefusalError(Cause.WRONG_STATE, f"it sent {name} before E2 Setup")
        try:
            self._check_node(procedures.node_id(setup))
            if (kpm_id := procedures.function_id(setup, kpm.OID)) is None:
                detail = "it does not offer E2SM-KPM; set e2.e2sm_kpm_enabled in its YAML"
                raise RefusalError(Cause.FUNCTION_NOT_SUPPORTED, detail)
            self._outgoing.append(procedures.setup_response(setup, self._config.area.plmn))
        except RefusalError:
            self._outgoing.append(procedures.setup_failure(setup))
            raise
        self._kpm_id, self._ccc_id = kpm_id, procedures.function_id(setup, ccc.OID)
        self.controls = Controls(self._config, self._ccc_id)

    def subscribe(self) -> None:
        """Ask for reports, in place of any earlier subscription."""
        self.unsubscribe()
        # A request id that is already in use kills OCUDU's DU, so none is used twice. It forgets
        # them all when the association ends.
        if self._instance == _MAX_INSTANCE:
            self.end_reason = "every RIC request id has been used"
            return
        self._instance += 1
        self._subscription = RequestId(_REQUESTOR, self._instance)
        self._collector = ReportCollector(self._config)
        self.is_subscribed = False
        trigger = kpm.event_trigger(self._config.report_period_ms)
        self._outgoing.append(
            procedures.subscription_request(
                self._subscription, self._kpm_id, trigger, self._collector.actions
            )
        )

    def unsubscribe(self) -> None:
        if self._subscription is not None:
            delete = procedures.subscription_delete_request(self._subscription, self._kpm_id)
            self._outgoing.append(delete)
        self._subscription = self._collector = None

    def pop_outgoing(self) -> list[bytes]:
        outgoing, self._outgoing = self._outgoing, []
        return outgoing + self.controls.pop_requests()

    def handle(self, data: bytes, arrived_at_s: float) -> Report | None:
        """Take a PDU, and return the report that it completes, if any. May raise `RefusalError`."""
        try:
            name, ies = decode_pdu(data)
        except RefusalError:
            self._outgoing.append(procedures.error_indication(Cause.TRANSFER_SYNTAX_ERROR))
            raise
        match name:
            case "RICindication":
                # Those of a deleted subscription may still be on their way.
                if self._collector and request_id(ies) == self._subscription:
                    action, message = ies[Ie.ACTION_ID], ies[Ie.INDICATION_MESSAGE]
                    return self._collector.add(action, message, arrived_at_s)
            case "RICcontrolAcknowledge":
                self.controls.answer(request_id(ies), None)
            case "RICcontrolFailure":
                self.controls.answer(request_id(ies), f"RIC Control Failure: {cause_text(ies)}")
            case "RICsubscriptionResponse" | "RICsubscriptionFailure":
                self._handle_subscription_outcome(name, ies)
            case "RICsubscriptionDeleteResponse" | "RICsubscriptionDeleteFailure":
                self.is_subscribed &= self._subscription is not None
            case "ErrorIndication":
                error = f"Error Indication: {cause_text(ies)}"
                if Ie.REQUEST_ID not in ies or not self.controls.answer(request_id(ies), error):
                    raise RefusalError(Cause.UNSPECIFIED, f"the gNB sent an {error}")
            case _:
                self._handle_node_request(name, ies)
        return None

    def _check_node(self, node: NodeId) -> None:
        config = self._config
        expected = NodeId(config.area.plmn, config.gnb_id, config.gnb_id_bits, config.du_id)
        if node != expected:
            detail = f"it is {node}, but the gNB's YAML describes {expected}"
            raise RefusalError(Cause.SEMANTIC_ERROR, detail)

    def _handle_subscription_outcome(self, name: str, ies: Ies) -> None:
        if not self._collector or not self.is_subscribing or request_id(ies) != self._subscription:
            return
        if name == "RICsubscriptionFailure":
            self._subscription = self._collector = None
            detail = f"the gNB refused the KPM subscription: {cause_text(ies)}"
            raise RefusalError(Cause.ACTION_NOT_SUPPORTED, detail)
        # OCUDU lists as many actions as it admitted, but not with their ids.
        if len(ies[Ie.ACTIONS_ADMITTED]) < len(self._collector.actions):
            self.unsubscribe()
            detail = "the gNB admitted only some of the KPM report styles that are needed"
            raise RefusalError(Cause.ACTION_NOT_SUPPORTED, detail)
        self.is_subscribed = True

    def _handle_node_request(self, name: str, ies: Ies) -> None:
        match name:
            case "ResetRequest":  # which ends every subscription
                self._outgoing.append(procedures.reset_response(ies))
                if self._subscription is not None:
                    self._subscription = None
                    self.subscribe()
            case "RICserviceUpdate":
                self._outgoing.append(procedures.service_update_acknowledge(ies))
                if procedures.changed_function_ids(ies) & {self._kpm_id, self._ccc_id}:
                    self.end_reason = "the gNB changed or withdrew its KPM or CCC function"
            case "E2nodeConfigurationUpdate":
                self._outgoing.append(procedures.configuration_update_acknowledge(ies))
            case "E2RemovalRequest":
                self._outgoing.append(procedures.removal_response(ies))
                self.end_reason = "the gNB asked for E2 Removal"
            case "E2setupRequest" | "RICsubscriptionDeleteRequired":
                self.end_reason = f"the gNB sent {name}, and so has no subscription"
            case _:
                self._outgoing.append(procedures.error_indication(Cause.WRONG_STATE))
                raise RefusalError(Cause.WRONG_STATE, f"the gNB sent an unexpected {name}")
