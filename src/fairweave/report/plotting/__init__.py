"""Results drawn on matplotlib's axes, for `Plottable.plot`."""
