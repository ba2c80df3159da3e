"""The calls to the xApp, in which each node gets its players' reports and returns their caps."""

import asyncio
import logging
import math
import time
from collections.abc import Mapping
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter

from tandem_ric.errors import UnreachableError
from tandem_ric.gateway import metrics
from tandem_ric.gateway.state.player import Player
from tandem_ric.gateway.state.players import Players
from tandem_ric.interfaces.applications import PlayerBatch, PlayerCaps, PlayerReport
from tandem_ric.interfaces.http.async_client import AsyncClient

log = logging.getLogger(__name__)

# The time between calls is half of the shortest round, within these. Chosen: the longest is half
# of a default round, which keeps a change of signal well within one segment.
_PERIOD_S = (0.05, 0.5)
# Chosen: far above the time of a call with the largest batch.
_TIMEOUT_S = 1.5
# A cap is lifted unless it is renewed within this time. Chosen: one call may time out.
CAP_LIFETIME_S = 3.0
# Between looks at the xApp's nodes, for UEs that name none. Chosen: a default round.
_LIST_S = 1.0
# A lasting fault is logged this often. Chosen: the window in which the log limits repeats.
_LOG_S = 10.0
# Players are scored for this long between turns for requests. Chosen: too short to notice.
_TURN_S = 0.0005


class _Node(BaseModel):
    node_id: str


_NODES, _CAPS = TypeAdapter(list[_Node]), TypeAdapter(PlayerCaps)


class Exchange:
    """Renews the players' caps. While the xApp fails, they lapse."""

    def __init__(
        self, client: AsyncClient, url: str, headers: Mapping[str, str], players: Players
    ) -> None:
        self._client, self._url, self._headers, self._players = client, url, headers, players
        self._only_node_id: str | None = None
        self._listed_at_s = -math.inf
        self._logged_at_s: dict[str, float] = {}

    async def run(self) -> None:
        while True:
            self._players.forget_idle(began_s := time.monotonic())
            is_unnamed = any(ue.node_id is None for ue in self._players.by_ue)
            if is_unnamed and began_s - self._listed_at_s >= _LIST_S:
                self._only_node_id, self._listed_at_s = None, began_s
                try:
                    self._only_node_id = await self._find_only_node()
                except UnreachableError as error:
                    self._note(f"players get no cap: {error}")
            nodes = self._players.by_node(self._only_node_id)
            calls = (self._renew(node_id, players) for node_id, players in nodes.items())
            results = [result for result in await asyncio.gather(*calls) if result]
            metrics.UNKNOWN_PLAYERS.set(sum(num_unknown for _, num_unknown in results))
            period_s = min([_PERIOD_S[1], *(round_s / 2 for round_s, _ in results)])
            await asyncio.sleep(max(began_s + period_s - time.monotonic(), _PERIOD_S[0]))

    def _note(self, fault: str) -> None:
        metrics.XAPP_FAILURES.inc()
        now_s = time.monotonic()
        self._logged_at_s = {f: at for f, at in self._logged_at_s.items() if now_s - at < _LOG_S}
        if fault not in self._logged_at_s:
            self._logged_at_s[fault] = now_s
            log.warning("%s", fault)

    async def _find_only_node(self) -> str:
        nodes = await self._call("GET", "", None, _NODES)
        if not nodes:
            raise UnreachableError("the xApp has no node")
        if len(nodes) > 1:
            raise UnreachableError(
                f"the xApp has {len(nodes)} nodes; name the UEs' own in --ue-subnet or in the table"
            )
        return nodes[0].node_id

    async def _renew(self, node_id: str, players: Mapping[int, Player]) -> tuple[float, int] | None:
        """Return the length of the node's rounds and how many UEs it lacks, or note the fault."""
        body = PlayerBatch(players=await _reports(players)).model_dump_json().encode()
        try:
            answer = await self._call("POST", f"/{quote(node_id, safe='')}/players", body, _CAPS)
        except UnreachableError as error:
            self._note(f"players on node {node_id} get no cap: {error}")
            return None
        caps = {cap.ue_id: cap.max_kbps for cap in answer.players}
        until_s = time.monotonic() + CAP_LIFETIME_S
        for ue_id, player in players.items():
            max_kbps = caps.get(ue_id)
            player.set_cap(math.inf if max_kbps is None else max_kbps, until_s)
        return answer.round_s, len(players.keys() - caps.keys())

    async def _call[Answer](
        self, method: str, path: str, body: bytes | None, model: TypeAdapter[Answer]
    ) -> Answer:
        url = f"{self._url}/v1/nodes{path}"
        response = await self._client.send(method, url, body, self._headers, timeout_s=_TIMEOUT_S)
        try:
            if response.is_success:
                return model.validate_json(response.body)
            raise UnreachableError(f"the xApp refused: {response.problem}")
        except ValueError, AttributeError:
            raise UnreachableError(f"{self._url} does not answer as an xApp does") from None


async def _reports(players: Mapping[int, Player]) -> list[PlayerReport]:
    reports, until_s = [], time.monotonic() + _TURN_S
    for ue_id, player in players.items():
        now_s = time.monotonic()
        # Rounded, so that the largest batch fits in a request.
        wanted, offered, score = (x and round(x, 3) for x in player.report(now_s))
        reports.append(
            PlayerReport(ue_id=ue_id, wanted_kbps=wanted, offered_kbps=offered, score=score)
        )
        if now_s >= until_s:
            await asyncio.sleep(0)
            # As long again as the requests took, or caps would lapse just when they are most busy.
            until_s = time.monotonic() + max(time.monotonic() - now_s, _TURN_S)
    return reports
