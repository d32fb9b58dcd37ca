"""How much data a measure needs. Reports quote these without loading the audits that use them."""

MIN_RELIABILITY = 0.1  # Below this, a gap between uncertain groups says too little.
MIN_SHOWN = 100  # An audience that is smaller strays far from the users by chance alone.
MIN_EXPOSED = 50  # One popular member decides the exposure of a smaller group.
HEAVY_LOSS = 0.25  # The share of its recall that a group can lose without a warning.
