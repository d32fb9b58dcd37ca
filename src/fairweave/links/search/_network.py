"""A neural network with one hidden layer, of as many units as a vector has lanes."""

from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, kernel
from fairweave._compute.simd import LANES, load, maximum, multiply_add, select, spread, store, total
from fairweave._compute.threads import in_blocks

BENT, STRAIGHT = 0, 1  # The rows of `Network.output`.


class Network(NamedTuple):
    """The weights of a logit, as float32::

    units = inputs @ hidden[:-1] + hidden[-1]
    logit = smooth_relu(units) @ output[BENT] + units @ output[STRAIGHT]
    """

    hidden: np.ndarray  # (inputs and a bias, LANES)
    output: np.ndarray  # (2, LANES)

    @classmethod
    def zeros(cls, n_inputs: int) -> "Network":
        """Return a network that gives 0. Without inputs, it stands for none."""
        return cls(np.zeros((n_inputs + 1, LANES), np.float32), np.zeros((2, LANES), np.float32))

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """Return the logit of each row of `inputs`."""
        inputs = np.ascontiguousarray(inputs, np.float32)
        out = np.empty(len(inputs))
        in_blocks(lambda a, b: _fill_logits(self, inputs[a:b], out[a:b]), len(inputs), 2**15)
        return out

    def loss_and_gradient(
        self, inputs: np.ndarray, is_link: np.ndarray, weights: np.ndarray
    ) -> tuple[float, "Network"]:
        """Return the weighted sum of logistic losses, and its gradient in the form of a network.

        `inputs` are float32 in C order. The straight output weights count as fixed.
        """

        def of_block(start: int, stop: int) -> tuple[float, np.ndarray, np.ndarray]:
            rows = slice(start, stop)
            gradient = Network.zeros(inputs.shape[1])
            loss = _add_gradients(self, inputs[rows], is_link[rows], weights[rows], gradient)
            return loss, *gradient

        losses, hidden, output = zip(*in_blocks(of_block, len(inputs), 2**13), strict=True)
        return sum(losses), Network(np.sum(hidden, axis=0), np.sum(output, axis=0))


@hot_step
def logit(network: Network, inputs: np.ndarray, row: int) -> float:
    """Return the logit of one row of `inputs`."""
    hidden, output = network
    return _output(output, _units(hidden, inputs, row))


@hot_step
def _units(hidden: np.ndarray, inputs: np.ndarray, row: int) -> Any:
    """Return the vector of the hidden units before they are bent."""
    n_inputs = inputs.shape[1]
    # Two sums take turns, so that no addition waits for the one before.
    a = load(hidden, (n_inputs, 0))
    b = spread(np.float32(0))
    for column in range(n_inputs):
        a, b = b, multiply_add(load(hidden, (column, 0)), inputs[row, column], a)
    return a + b


@hot_step
def _output(output: np.ndarray, units: Any) -> float:
    straight = units * load(output, (STRAIGHT, 0))
    return total(multiply_add(_smooth_relu(units), load(output, (BENT, 0)), straight))


@hot_step
def _smooth_relu(units: Any) -> Any:
    """Return 0 below -1, the unit itself above 1, and the parabola that joins them between."""
    slope = _slope(units)
    return multiply_add(slope, slope, maximum(units - 1, spread(np.float32(0))))


@hot_step
def _slope(units: Any) -> Any:
    """Return the derivative of `_smooth_relu`."""
    rising = maximum((units + 1) * 0.5, spread(np.float32(0)))
    return select(rising > 1, spread(np.float32(1)), rising)


@kernel
def _fill_logits(network: Network, inputs: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(inputs)):
        out[row] = logit(network, inputs, row)


@kernel
def _add_gradients(
    network: Network,
    inputs: np.ndarray,
    is_link: np.ndarray,
    weights: np.ndarray,
    gradient: Network,
) -> float:
    hidden, output = network
    hidden_gradient, output_gradient = gradient
    n_inputs = inputs.shape[1]
    loss = 0.0
    for row in range(len(inputs)):
        units = _units(hidden, inputs, row)
        sign = 1.0 if is_link[row] else -1.0
        margin = sign * _output(output, units)
        odds = np.exp(-abs(margin))
        loss += weights[row] * (np.log(1 + odds) + max(-margin, 0.0))
        chance_of_error = (odds if margin > 0 else 1.0) / (1 + odds)
        by_logit = -sign * weights[row] * chance_of_error

        so_far = load(output_gradient, (BENT, 0))
        store(output_gradient, (BENT, 0), multiply_add(_smooth_relu(units), by_logit, so_far))
        slopes = multiply_add(_slope(units), load(output, (BENT, 0)), load(output, (STRAIGHT, 0)))
        by_unit = slopes * by_logit
        for column in range(n_inputs):
            so_far = load(hidden_gradient, (column, 0))
            store(hidden_gradient, (column, 0), multiply_add(by_unit, inputs[row, column], so_far))
        store(hidden_gradient, (n_inputs, 0), load(hidden_gradient, (n_inputs, 0)) + by_unit)
    return loss
