"""The findings on scored pairs, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.text import Text

from fairweave._inputs.wording import counted
from fairweave.report import _item_wording
from fairweave.report._contents import RepairReport
from fairweave.report._coverage import covered, score_coverage
from fairweave.report._formatting import figure, shortened
from fairweave.report._terminal_parts import figure_table, plain

if TYPE_CHECKING:
    from fairweave.audit import Estimate, ItemAudit, LinkAudit

MEASURES = {
    "auc": "Accuracy: AUC",
    "ap": "Accuracy: average precision",
    "ks": "Independence: KS",
    "dp": "Independence: mean gap",
    "fnr": "Separation: KS on links",
    "tnr": "Separation: KS on non-links",
    "sufficiency": "Sufficiency: link rate gap",
}
_ACCURACY = ("auc", "ap")
_NEEDS_LABELS = "Accuracy, separation and sufficiency need a column of labels."
_MOST_STANDOUTS = 3


def repair_findings(report: RepairReport) -> Iterator[RenderableType]:
    """Draw the scores before and after."""
    yield from scores_findings({"Before": report.before, "After": report.after})
    criterion = report.settings["criterion"]
    strength = report.settings["strength"]
    source = report.settings.get("fit_on") or "these same pairs, so expect wider gaps on new ones"
    yield plain(f"Repaired for {criterion} at strength {strength:g}, as learned from {source}.")


def scores_findings(audits: Mapping[str, Any]) -> Iterator[RenderableType]:
    """Draw audits of the same pairs side by side, one attribute after the other."""
    first = next(iter(audits.values()))
    yield plain(f"Measured on {first.population}", "bold")
    is_of_items = hasattr(first, "n_items")
    attributes = first.attributes if is_of_items else first.judged
    for position, attribute in enumerate(attributes):
        if len(attributes) > 1:
            yield Text()
            yield plain(f"By {shortened(attribute.attribute or str(position + 1))}", "bold")
        if is_of_items:
            yield from _item_findings(audits, position)
        else:
            own = {title: audit.judged[position] for title, audit in audits.items()}
            yield from _pair_findings(own, with_accuracy=position == 0)
    if is_of_items:
        unit = _item_wording.unit(first)
        yield plain(
            f"Gaps compare a group of users with all others, within each {unit}. "
            f"They are root mean squares over the {unit}s, corrected for chance."
        )
        yield from map(plain, _item_wording.sampling(first))
    if not (first.has_labels if is_of_items else first.same.n_links is not None):
        yield plain(_NEEDS_LABELS)


def _shown_measures(has_labels: bool, with_accuracy: bool) -> list[str]:
    if not has_labels:
        return ["ks", "dp"]
    return [name for name in MEASURES if with_accuracy or name not in _ACCURACY]


def _pair_findings(
    audits: Mapping[str, LinkAudit], with_accuracy: bool
) -> Iterator[RenderableType]:
    """Draw one attribute's gaps between same-group and cross-group pairs."""
    first = next(iter(audits.values()))
    has_labels = first.same.n_links is not None
    heading = "Expected measure" if first.is_expected else "Measure"
    table = figure_table(f"{heading} ({figure(first.confidence, '.0%')} interval)", *audits)
    for name in _shown_measures(has_labels, with_accuracy):
        estimates = [getattr(audit, name) for audit in audits.values()]
        table.add_row(MEASURES[name], *map(_with_interval, estimates))
    yield table
    sizes = f"{first.same.n_pairs:,} same-group and {first.cross.n_pairs:,} cross-group pairs"
    if first.is_expected:
        sizes = f"an expected {sizes}"
    yield plain(f"Gaps compare {sizes}. A gap of 0 is equal treatment.")
    yield from map(plain, score_coverage(first))
    for title, audit in audits.items():
        if audit.sufficiency_unmatched and (coverage := audit.sufficiency.coverage):
            which = f" ({title.lower()})" if len(audits) > 1 else ""
            yield plain(f"Sufficiency{which} covers {covered(coverage, 'pairs')}.")
    if has_labels:
        same = figure(first.same.base_rate, ".1%")
        cross = figure(first.cross.base_rate, ".1%")
        perfect = figure(first.perfect_dp.value)
        yield plain(
            f"{same} of the same-group pairs and {cross} of the cross-group ones are links."
        )
        yield plain(f"So a perfect model has KS {perfect}.")


def _item_findings(audits: Mapping[str, ItemAudit], position: int) -> Iterator[RenderableType]:
    """Draw the gaps of the attribute at `position`, and the item groups that stand out."""
    first = next(iter(audits.values()))
    table = figure_table(f"Measure ({first.confidence:.0%} interval)", *audits)
    for name in _shown_measures(first.has_labels, with_accuracy=position == 0):
        estimates = [
            getattr(audit if name in _ACCURACY else audit.attributes[position], name)
            for audit in audits.values()
        ]
        table.add_row(MEASURES[name], *map(_with_interval, estimates))
    yield table
    for title, audit in audits.items():
        gap = audit.attributes[position].ks
        if gap.value is None:
            continue
        when = f"{title}: " if len(audits) > 1 else ""
        n_units = counted(gap.n_standouts, _item_wording.unit(audit))
        yield plain(f"{when}{n_units} with a KS that chance cannot explain.")
        for standout in gap.standouts[:_MOST_STANDOUTS]:
            yield plain(f"  {_item_wording.standout(standout)}")
    yield from map(plain, _item_wording.caveats(first, first.attributes[position]))


def _with_interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return figure(estimate.value)
    return f"{figure(estimate.value)} ({estimate.low:.3f}-{estimate.high:.3f})"
