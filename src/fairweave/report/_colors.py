"""The colors of the page and its plots."""

from bisect import bisect

# Okabe and Ito's colors. More could not be told apart, so further groups share the gray.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
BLUE, ORANGE = PALETTE[:2]
GRAY = "#b9bec4"
INK = "#1d2530"
# From orange for less, to blue for more. Dark text is legible on each.
SHADES = ("#eda055", "#fadcb9", "#eef0f2", "#c3ddf0", "#72aed8")
RATIO_EDGES = (0.5, 0.8, 1.25, 2)
DIFFERENCE_EDGES = (-0.6, -0.2, 0.2, 0.6)


def shade(share: float, reference: float) -> str:
    """Return the one of `SHADES` that shows how many times its reference a share is."""
    return SHADES[bisect(RATIO_EDGES, share / reference if reference else 1)]


def shade_of_difference(difference: float | None) -> str:
    """Return the color for a difference in standard deviations: none for a slight one."""
    position = bisect(DIFFERENCE_EDGES, difference or 0)
    return "none" if position == len(SHADES) // 2 else SHADES[position]
