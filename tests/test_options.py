import numpy as np
import pytest

from fairweave._inputs.options import (
    BOOLEAN,
    N_JOBS,
    POSITIVE,
    RANDOM_STATE,
    check_options,
    generator,
    integer,
    number,
    one_of,
)
from fairweave.errors import InputError


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        (integer(1), [1, np.int8(5)], [0, 1.0, True, "1", None]),
        (number(0, 1), [0, 1, np.float32(0.5)], [-0.1, 1.1, np.nan, True, "0.5"]),
        (POSITIVE, [1e-9, 3], [0, np.inf]),
        (BOOLEAN, [True, np.False_], [1, 0, None, "yes"]),
        (N_JOBS, [-1, 2, None], [0, 1.5]),
        (RANDOM_STATE, [0, None, np.random.default_rng(0)], [-1, "0"]),
        (one_of("auto"), ["auto"], ["Auto", np.array(["auto", "auto"]), None]),
    ],
)
def test_rules(rule, good, bad):
    assert all(map(rule.accepts, good))
    assert not any(map(rule.accepts, bad))


def test_the_message_names_option_rule_and_value():
    with pytest.raises(InputError) as caught:
        check_options({"k": integer(1) | one_of("auto")}, k=0)
    assert str(caught.value) == "k must be an integer of at least 1 or 'auto', not 0."


@pytest.mark.parametrize("seed", [int, np.random.default_rng, np.random.RandomState])
def test_a_seed_repeats(seed):
    assert generator(seed(1)).random() == generator(seed(1)).random() != generator(seed(2)).random()
