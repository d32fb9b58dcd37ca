"""Measure and remove group bias in graphs.

The public names are in __init__.pyi. Each loads on first use, so a job imports only what it needs.
"""

from typing import Any

import lazy_loader

from fairweave import _display, report

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


# Results may not import the reports that show them, so the two are joined here.
@_display.plot_result.register
def _plot(result: _display.Plottable, chart: Any, ax: Any) -> Any:
    return report.plot(result, chart, ax)


@_display.result_frame.register
def _to_frame(result: _display.Plottable, table: Any) -> Any:
    return report.to_frame(result, table)


@_display.notebook_html.register
def _to_notebook(result: _display.Plottable) -> Any:
    return report.to_notebook(result)
