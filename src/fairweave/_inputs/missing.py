"""The texts that stand for a missing number or date."""

# Only among numbers and dates, in any case. Among words they may be real: NA is Namibia.
NO_VALUE = [
    *("?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"),
    *("na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "missing", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!"),
]
