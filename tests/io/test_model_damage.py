"""Files that are not as they were saved get one clear error."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from fairweave import InputError, load
from fairweave.io.models._envelope import FORMAT, pack, unpack

SAVED = Path(__file__).parent / "saved"
FILES = pytest.mark.parametrize("file", sorted(SAVED.glob("*.safetensors")), ids=lambda f: f.stem)


@pytest.fixture
def refuses(tmp_path):
    def check(data, message="damaged"):
        (tmp_path / "model").write_bytes(data)
        with pytest.raises(InputError, match=message):
            load(tmp_path / "model")

    return check


@FILES
def test_a_flipped_bit_or_another_length_is_noticed(file, refuses):
    data = file.read_bytes()
    for at in [*range(140), *range(140, len(data), len(data) // 50)]:
        refuses(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        refuses(data[:at])
    refuses(data + b"\0")


@FILES
def test_arrays_that_do_not_fit_are_refused_despite_a_good_checksum(file, refuses):
    model, arrays = unpack(file)
    for name, array in arrays.items():
        wrong = [array[:0], array[None], array.astype(np.int16)]
        if not name.endswith(".components"):
            wrong.append(array[:-1])
        if not name.endswith((".ranks", ".path", ".embedding")):  # These may have any width.
            wrong.append(array[..., :-1].copy())
        if array.size == 0:  # Cutting it changes nothing.
            wrong = [array[None], array.astype(np.int16), np.ones(1, array.dtype)]
        elif array.dtype.kind in "if":
            for value in (-2, 10**6) if array.dtype.kind == "i" else (np.nan,):
                wrong.append(array.copy())
                wrong[-1].flat[1] = value
        for other in wrong:
            refuses(pack(model, {**arrays, name: other}))
        refuses(pack(model, {key: part for key, part in arrays.items() if key != name}))


def test_newer_and_foreign_files(refuses, tmp_path):
    model, arrays = unpack(SAVED / "repair.safetensors")
    refuses(pack(model, arrays, FORMAT + 1), "format 2, .* Upgrade fairweave")
    refuses(
        pack({**model, "kind": "os.getcwd"}, arrays), "'os.getcwd', which this release does not"
    )
    refuses(pack({**model, "options": {"colour": 1}}, arrays))
    refuses(pack([], arrays))
    refuses(pickle.dumps({}), "not a fairweave model")
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(InputError, match="Cannot read"):
            load(path)
