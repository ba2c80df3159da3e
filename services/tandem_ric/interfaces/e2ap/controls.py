"""Ratio commands as RIC Control Requests, and one `Reply` for each batch of them, in order."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched

from tandem_ric.interfaces.e2ap import ccc
from tandem_ric.interfaces.e2ap.procedures import RequestId, control_request
from tandem_ric.interfaces.ocudu.config import GnbConfig
from tandem_ric.interfaces.ocudu.messages import RatioCommand, Reply

# Design choice. OCUDU answers in about 3 ms, and not at all to a control that it does not support.
ANSWER_TIMEOUT_S = 2.0
# OCUDU queues 10 procedures and silently drops any more. Two places are left for subscriptions.
MAX_UNANSWERED = 8
_REQUESTOR = 2  # any number but that of subscriptions


@dataclass
class _Batch:
    deadline_s: float
    unsent: deque[bytes] = field(default_factory=deque)  # CCC messages
    unanswered: set[RequestId] = field(default_factory=set)
    error: str | None = None


class Controls:
    """The batches that have had no `Reply` yet. Times are in seconds on any one clock."""

    def __init__(self, config: GnbConfig, function_id: int | None) -> None:
        self._config = config
        self._function_id = function_id
        self._batches: deque[_Batch] = deque()
        self._instance = 0

    @property
    def deadline_s(self) -> float | None:
        """When `pop_reply` will have a reply even if nothing arrives."""
        return self._batches[0].deadline_s if self._batches else None

    def add(self, commands: Sequence[RatioCommand], now_s: float) -> None:
        """Queue a batch. If one of its commands is invalid, none is sent."""
        batch = _Batch(now_s + ANSWER_TIMEOUT_S)
        try:
            batch.unsent.extend(self._messages(commands))
        except ValueError as error:
            batch.error = f"not sent: {error}"
        self._batches.append(batch)

    def pop_requests(self) -> list[bytes]:
        """Return the PDUs that the node has room for now."""
        if self._function_id is None:
            return []
        requests: list[bytes] = []
        room = MAX_UNANSWERED - sum(len(batch.unanswered) for batch in self._batches)
        for batch in self._batches:
            while batch.unsent and len(requests) < room:
                self._instance = (self._instance + 1) % 2**16
                request, message = RequestId(_REQUESTOR, self._instance), batch.unsent.popleft()
                batch.unanswered.add(request)
                requests.append(
                    control_request(request, self._function_id, ccc.CONTROL_HEADER, message)
                )
        return requests

    def answer(self, request: RequestId, error: str | None) -> bool:
        """Note the node's answer, and return whether it was awaited."""
        for batch in self._batches:
            if request in batch.unanswered:
                batch.unanswered.remove(request)
                batch.error = batch.error or error
                return True
        return False

    def pop_reply(self, now_s: float) -> Reply | None:
        """Return the oldest batch's reply, if it is fully answered or has run out of time."""
        if not self._batches:
            return None
        batch = self._batches[0]
        if batch.unsent or batch.unanswered:
            if now_s < batch.deadline_s:
                return None
            batch.error = batch.error or f"the gNB did not answer within {ANSWER_TIMEOUT_S:g} s"
        return Reply(self._batches.popleft().error)

    def _messages(self, commands: Sequence[RatioCommand]) -> list[bytes]:
        if self._function_id is None:
            raise ValueError("the gNB does not offer E2SM-CCC; set e2.e2sm_ccc_enabled in its YAML")
        cells = self._config.cells
        ratios = [
            ccc.CellRatio(cell.nci, command.slice_id, command.minimum, command.maximum)
            for command in commands
            for cell in (cells if command.cell is None else [cells[command.cell]])
        ]
        parts = batched(ratios, ccc.MAX_RATIOS, strict=False)
        return [ccc.control_message(self._config.area.plmn, part) for part in parts]
