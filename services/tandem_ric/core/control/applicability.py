"""Why a node cannot be given a policy's statements, whatever it would answer."""

from collections.abc import Iterator, Sequence

from tandem_ric.core.capabilities import MeasurementKind
from tandem_ric.core.ratios import RrmPolicy
from tandem_ric.core.sla.statements import Allocation, Metric, RateLimit, Sla, Statement
from tandem_ric.core.slicing.ratio_control import reservable_percent
from tandem_ric.core.topology import Direction, NodeInfo

# One ratio serves two rate limits if their shares of the peak rate are within this factor. Chosen
# above the difference between the directions' overheads, and the rounding of small limits.
_SHARE_TOLERANCE = 1.25
_BOTH_WAYS = "has one max ratio for both directions"


def why_unsupported(statements: Sequence[Statement], node: NodeInfo) -> str | None:
    """Return the reason as a predicate, with the node as its subject, or None if there is none.

    Args:
        statements: Those of one policy, which all have the same scope.
    """
    needs = {need for statement in statements for need in statement.needs}
    cells = statements[0].scope.cells_of(node) if statements else []
    if policy := node.rrm_policy if cells else None:
        index = node.slice_ids.index(statements[0].scope.slice_id)
        if why := policy.locked[index]:
            return why
        if MeasurementKind.USED_PRBS in node.capabilities.measures:
            needs.discard(MeasurementKind.CQI)  # its rates over its PRBs tell what a PRB carries
    if missing := " and ".join(node.capabilities.lacking(needs)):
        return f"lacks {missing}, so none of this policy is applied there"
    return next(_beyond_ratios(statements, node, policy, cells, index), None) if policy else None


def _is_limit(statement: Statement) -> bool:
    is_cap = isinstance(statement, Allocation) and statement.max_percent < 100
    return is_cap or isinstance(statement, RateLimit)


def _beyond_ratios(
    statements: Sequence[Statement], node: NodeInfo, policy: RrmPolicy, cells: list[int], index: int
) -> Iterator[str]:
    """Yield what ratios cannot do of what is asked for the slice with this index."""
    holders = policy.is_settable[:, index].nonzero()[0].tolist()
    if not (cells := [cell for cell in cells if cell in holders]):
        yield "has this slice in none of the policy's cells, or only with a max ratio of 0"
    if limits := list(filter(_is_limit, statements)):
        yield from _beyond_max_ratio(limits, node, cells)
        if not policy.per_cell and cells != holders:
            yield (
                "changes a slice's ratios in all of its cells at once, so this limit would bind "
                "cells that it does not name; ask for it in all cells, or connect over sctp://"
            )
    minimum, maximum = (ratios[cells] for ratios in policy.configured)
    left = (reservable_percent(node) - minimum.sum(axis=1)).clip(min=0) + minimum[:, index]
    most = min(left.min(), maximum[:, index].min())
    for statement in statements:
        match statement:
            case Allocation(min_percent=percent) if percent > most:
                yield (
                    "must keep within this slice's configured max, and leave the other slices some "
                    f"PRBs; ask for a minimum of at most {most}%"
                )
            case Sla(metric=Metric.DELAY, direction=Direction.UPLINK):
                yield "lacks DELAY in the uplink; ask for an uplink rate instead"
            case Sla(window_ms=window_ms) if window_ms < node.tick_ms:
                yield (
                    f"reports only every {node.tick_ms} ms; ask for a window of at least that, or "
                    "lower its du_report_period"
                )


def _beyond_max_ratio(limits: list[Statement], node: NodeInfo, cells: list[int]) -> Iterator[str]:
    """Yield why no max ratio would bind just what these limits do."""
    rates = [limit for limit in limits if isinstance(limit, RateLimit)]
    if not all(limit.pooled for limit in rates):
        yield "cannot limit a single UE's rate; ask for a limit on the whole slice instead"
    if len(limits) == 1 and isinstance(cap := limits[0], Allocation):
        other = Direction(1 - cap.direction).name.lower()
        yield (
            f"{_BOTH_WAYS}, so this limit would bind the {other} too; ask for a maximum of "
            f'{cap.max_percent}% with direction "both" (--both-directions)'
        )
    if not rates:
        return
    peaks_kbps = [node.peak_kbps(direction)[cells].sum() for direction in Direction]
    shares = [min(limit.kbps / peaks_kbps[limit.direction], 1) for limit in rates]
    least, most = min(shares), max(shares) if len(rates) > 1 else 1
    if most > _SHARE_TOLERANCE * least or (len(rates) == 1 and least < 1):
        downlink, uplink = (round(least * kbps) for kbps in peaks_kbps)
        yield (
            f"{_BOTH_WAYS}, so this limit would hold the slice to {downlink} kbit/s down and "
            f"{uplink} kbit/s up; ask for those as maxDlThptPerSlice and maxUlThptPerSlice in one "
            "policy, or for a maximum share of PRBs in both directions"
        )
    elif 0 < least < 1 / node.prbs[:, cells].sum(axis=1).min():
        yield "gives whole PRBs, and one in each cell can carry more than this; ask for more"
