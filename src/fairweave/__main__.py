"""Run the command line as ``python -m fairweave``."""

from fairweave.cli import main

raise SystemExit(main())
