"""Sentences about top-k lists, for both the terminal and the page. Names are plain text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fairweave._inputs.wording import counted
from fairweave.audit import HEAVY_LOSS, MIN_ROWS, MIN_SHOWN
from fairweave.report._coverage import covered
from fairweave.report._formatting import figure, join_first, shortened
from fairweave.report._list_tables import link_noun, percent, points

if TYPE_CHECKING:
    from fairweave.audit import (
        AttributeLists,
        ListComparison,
        ListTest,
        RecallChange,
        RecommendationAudit,
    )

MAX_NAMED = 5
NOTABLE_SHARE = 0.005
NEAR_POPULARITY = 1.25  # A recall under this multiple of popularity's gets a warning.


def headlines(lists: ListComparison) -> list[str]:
    """Say, for each attribute, how the lists treat its groups."""
    after = lists.after
    describe = _audience_headline if after.has_items else _crossing_headline
    sentences = []
    for position, attribute in enumerate(after.attributes):
        before = None if lists.before is None else lists.before.attributes[position]
        sentence = describe(attribute, before)
        if len(after.attributes) > 1 and attribute.attribute:
            sentence = f"By {_quoted(attribute.attribute)}, {sentence}"
        sentences.append(sentence[0].upper() + sentence[1:])
    return sentences


def _crossing_headline(after: AttributeLists, before: AttributeLists | None) -> str:
    shares = after.shares
    if shares is None or shares.cross_share is None:
        return "no cross-group share can be measured: that needs two known groups."
    sentence = f"{percent(shares.cross_share)} of the recommendations cross groups"
    if before is not None and before.shares is not None:
        sentence += f", against {percent(before.shares.cross_share)} before"
    sentence += f". Parity is {percent(shares.parity)}"
    if shares.wanted != shares.parity:
        sentence += f", and the goal {percent(shares.wanted)}"
    if abs((shares.reachable or 0) - (shares.wanted or 0)) >= NOTABLE_SHARE:
        sentence += (
            f". With these first places, no lists get nearer than {percent(shares.reachable)}"
        )
    return sentence + "."


def _audience_headline(after: AttributeLists, before: AttributeLists | None) -> str:
    has_groups = after.audiences is not None and bool(after.audiences.by_item_group)
    subject = "an item group" if has_groups else f"an item that is shown {MIN_SHOWN} times or more"
    if after.audience_gap is None or after.audience_gap.value is None:
        return (
            f"no audience can be measured: that needs two groups of users, and {MIN_SHOWN} entries."
        )
    gap = points(after.audience_gap.value)
    sentence = f"the audience of {subject} differs from the users by up to {gap}"
    if before is not None and before.audience_gap is not None:
        sentence += f", against {points(before.audience_gap.value)} before"
    return sentence + "."


def aims(settings: Mapping[str, Any] | None) -> list[str]:
    """Say why lists that were made with these settings need not be at parity."""
    settings = settings or {}
    sentences = []
    criterion = settings.get("criterion", "independence")
    strength = settings.get("strength", 1)
    if settings.get("model") == "fairadj":
        sentences.append("FairAdj evens out the scores, and puts no rule on the lists.")
    elif strength == 0:
        sentences.append("At strength 0, no rule on groups applies.")
    elif criterion != "independence":
        sentences.append(f"The lists aim at {criterion}, which does not seek parity.")
    elif strength != 1:
        sentences.append(f"At strength {strength:g}, the lists go only part of the way.")
    if settings.get("exempt_groups") or settings.get("n_exempt_nodes"):
        sentences.append("Some members are exempt from the repair, but count in every figure.")
    return sentences


def remedy(settings: Mapping[str, Any] | None) -> str | None:
    """Say what helps against missed rules, if the lists were fitted to the user's candidates."""
    # Only `rerank` can run without a model.
    if settings and settings.get("model", "") is None:
        return "The lists can hold only your candidates. Give more, with the best of each group."
    return None


def what_changed(lists: ListComparison) -> list[str]:
    """Say how much of the earlier lists is left, and how often existing links cross groups."""
    sentences = []
    if lists.change is not None:
        kept = percent(lists.change.kept.share)
        first = lists.change.first_kept
        first_places = f"{percent(first.share)} of the" if first.is_partial else "all"
        sentences.append(
            f"The lists keep {kept} of their entries, and {first_places} first places."
        )
    attributes = lists.after.attributes
    shares = [
        percent(each.shares.edge_share)
        + (f" by {_quoted(each.attribute)}" if each.attribute and len(attributes) > 1 else "")
        for each in attributes
        if each.shares is not None and each.shares.edge_share is not None
    ]
    if shares:
        sentences.append(f"Of the existing links, {' and '.join(shares)} cross groups.")
    return sentences


def cost(lists: ListComparison, test: ListTest | None) -> list[str]:
    """Say how many held-out links the lists find, and which group loses most."""
    tested = lists if test is None else test.comparison
    after = tested.after.accuracy
    link = link_noun(tested.after)
    if after is None:
        return [f"Hits were not measured: that needs held-out {link}s."]
    if after.recall is None:
        return [f"Hits cannot be measured: nobody with a list has a held-out {link}."]
    whose = f" of {test.n_sampled:,} random nodes" if test is not None and test.n_sampled else ""
    sentence = f"On held-out {link}s{whose}, recall@{tested.after.k} is {figure(after.recall)}"
    if tested.before is not None and tested.before.accuracy is not None:
        before = tested.before.accuracy.recall
        sentence += f", against {figure(before)} before"
        if before:
            sentence += f" ({round(100 * (after.recall / before - 1)):+}%)"
    sentences = [sentence + "."]
    if test is not None:
        popular = figure(test.popularity.recall)
        sentences.append(f"Showing everybody the most popular would give {popular}.")
    if tested.change is not None and tested.change.recall and not tested.change.heavy_losses:
        sentences.append("No group loses over a quarter of its recall beyond what chance explains.")
    return sentences


def recall_warnings(lists: ListComparison, test: ListTest | None) -> list[str]:
    """Name the groups that lose over a quarter of their recall, and a model that adds little."""
    tested = lists if test is None else test.comparison
    sentences = []
    if tested.change is not None and (losses := tested.change.heavy_losses):
        is_ambiguous = len(tested.after.attributes) > 1
        named = join_first([_loss(each, is_ambiguous) for each in losses], ", ", MAX_NAMED)
        who = "One group loses" if len(losses) == 1 else f"{len(losses):,} groups lose"
        whose = "its" if len(losses) == 1 else "their"
        sentence = f"{who} over a quarter of {whose} recall: {named}."
        if test is not None and (gentler := _strength_without(losses, test)):
            sentence += f" Strength {gentler:g} would avoid that."
        sentences.append(sentence)
    accuracy = tested.after.accuracy
    if test is not None and accuracy is not None and accuracy.n_sources >= MIN_ROWS:
        recall = accuracy.recall or 0
        popular = test.popularity.recall or 0
        if recall < NEAR_POPULARITY * popular:
            relation = "fewer" if recall < popular else "hardly more"
            links = f"held-out {link_noun(tested.after)}s"
            sentences.append(f"These lists find {relation} {links} than popularity alone.")
    return sentences


def _strength_without(losses: list[RecallChange], test: ListTest) -> float | None:
    """Return the highest tested strength up to which these groups keep 3/4 of their recall."""
    least = {(each.attribute, each.group): (1 - HEAVY_LOSS) * each.before for each in losses}
    highest = None
    for point in test.curve:
        kept = (
            (row.recall or 0) >= least.get((row.attribute, row.group), 0) for row in point.by_group
        )
        if isinstance(point.strength, str) or not all(kept):
            break
        highest = point.strength
    return highest


def _loss(change: RecallChange, names_attribute: bool) -> str:
    attribute = f"{shortened(change.attribute)} " if names_attribute and change.attribute else ""
    return f"{attribute}{_quoted(change.group)} ({change.before:.3f} to {change.after:.3f})"


def caveats(audit: RecommendationAudit) -> list[str]:
    """Say which recommendations, links and groups the figures leave out."""
    sentences = []
    if audit.reliability is not None:
        sentences.append(
            "Groups are known only as probabilities, so the figures are expectations. "
            f"The probabilities explain {audit.reliability:.0%} of the variation in the group, "
            "so the true gaps may be larger."
        )
    for attribute in audit.attributes:
        by = f" by {_quoted(attribute.attribute)}" if attribute.attribute else ""
        if attribute.coverage.is_partial:
            what = "audiences" if audit.has_items else "cross-group shares"
            whom = "go to a user" if audit.has_items else "involve a member"
            sentences.append(
                f"The {what}{by} cover {covered(attribute.coverage, 'recommendations')}. "
                f"The rest {whom} of unknown group."
            )
        if attribute.absent_groups:
            names = join_first(list(map(_quoted, attribute.absent_groups)), most=MAX_NAMED)
            sentences.append(f"Fewer than {MIN_ROWS} members of {names} have a list.")
    if audit.held_out_coverage is not None and audit.held_out_coverage.is_partial:
        links = covered(audit.held_out_coverage, f"held-out {link_noun(audit)}s")
        sentences.append(f"Hits cover {links}. The rest belong to somebody without a list.")
        if not audit.has_items:
            sentences.append("An undirected link counts twice, once for each end.")
    if audit.n_self_pairs:
        n_pairs = counted(audit.n_self_pairs, "recommendation")
        sentences.append(f"Every figure leaves out {n_pairs} of a node to itself.")
    return sentences


def _quoted(name: str) -> str:
    return f"“{shortened(name)}”"
