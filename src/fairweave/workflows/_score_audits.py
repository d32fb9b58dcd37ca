"""The audit that fits a file of scored pairs: among one kind of node, or from users to items."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairweave import audit

if TYPE_CHECKING:
    from fairweave._inputs.groups import Groups
    from fairweave._inputs.items import Items
    from fairweave._inputs.scored_pairs import ScoredParts
    from fairweave.io.networks import ScoreFile
    from fairweave.workflows._networks import PairReader


def named_items(reader: PairReader, file: ScoreFile) -> Items | None:
    """Return a file's items with their groups and ids, or None for one kind of node."""
    items = reader.group_items(file.items)
    if items is None or file.items is None:
        return None
    return items._replace(ids=file.items.ids.to_list())


def audit_scores(
    scored: ScoredParts, groups: Groups, items: Items | None, directed: bool = False
) -> audit.LinkAudit | audit.ItemAudit:
    """Measure the gaps of checked pairs."""
    if items is None:
        return audit.audit_link_parts(scored, groups, directed=directed)
    return audit.audit_item_parts(scored, groups, items)
