"""The players of all UEs that have made a request lately."""

from collections import defaultdict

from tandem_ric.gateway.state.addresses import Ue
from tandem_ric.gateway.state.ladders import Ladders
from tandem_ric.gateway.state.player import Player
from tandem_ric.validation import MAX_PLAYERS

# Chosen: longer than a player waits between requests, unless it is paused.
FORGET_AFTER_S = 120.0


class Players:
    """Each UE's `Player`, for at most `MAX_PLAYERS` UEs. Any others get their media with no cap."""

    def __init__(self) -> None:
        self.by_ue: dict[Ue, Player] = {}
        self._ladders = Ladders()

    def requesting(self, ue: Ue, now_s: float) -> Player | None:
        """Return the player of a UE that makes a request, or None if there is no room for it."""
        if player := self.by_ue.get(ue):
            player.seen_at_s = now_s
        elif len(self.by_ue) < MAX_PLAYERS:
            player = self.by_ue[ue] = Player(now_s)
        return player

    def on_manifest(self, player: Player, path: str, manifest: bytes, has_query: bool) -> None:
        """Take a manifest that a player fetched, with or without a query other than CMCD."""
        folder = path.rpartition("/")[0] + "/"
        # A query may select rungs, and one client must not choose the ladder of the others.
        if ladder := self._ladders.learn(None if has_query else path, manifest):
            player.ladder, player.manifest_folder = ladder, folder

    def find_ladder(self, player: Player, path: str) -> None:
        """Find the ladder of a request that is not below the player's own last manifest."""
        is_below = player.manifest_folder and path.startswith(player.manifest_folder)
        if not is_below and (ladder := self._ladders.find(path)):
            player.ladder, player.manifest_folder = ladder, None

    def forget_idle(self, now_s: float) -> None:
        for ue in [ue for ue, p in self.by_ue.items() if now_s - p.seen_at_s > FORGET_AFTER_S]:
            del self.by_ue[ue]

    def by_node(self, only_node_id: str | None) -> dict[str, dict[int, Player]]:
        """Return each node's players by UE id. UEs that name no node are on `only_node_id`."""
        nodes: defaultdict[str, dict[int, Player]] = defaultdict(dict)
        for ue, player in self.by_ue.items():
            if node_id := ue.node_id or only_node_id:
                nodes[node_id][ue.ue_id] = player
        return nodes
