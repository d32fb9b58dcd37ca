"""Measure and remove group bias in graphs.

The public names are in __init__.pyi. Each loads on first use, so a job imports only what it needs.
"""

import lazy_loader

from fairweave import audit

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


@audit.notebook_html.register
def _show_as_report(result: audit.Findings) -> str | None:
    """Draw a result in a notebook. It is wired up here since audits may not import reports."""
    from fairweave.report import to_notebook  # Slow to import, and only notebooks need it.

    return to_notebook(result)
