"""Thrift's compact protocol, as far as the footer of a Parquet file uses it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

# A field's number, with its type and its value. A list's value is its items' type, and the items.
Struct = dict[int, tuple[int, Any]]

I64 = 6
LIST = 9
STRUCT = 12
_STOP = 0
_INTEGERS = (4, 5, I64)
_BINARY = 8
_FIXED_SIZES = {1: 0, 2: 0, 3: 1, 7: 8}  # True, false, a byte and a double.
_LONG_LIST = 15
_LARGEST_STEP = 15  # From one field's number to the next, in the short form.


def decode(data: bytes) -> Struct:
    """Return the struct that `data` holds."""
    return _read(iter(data), STRUCT)


def encode(struct: Struct) -> bytes:
    """Undo `decode`."""
    data = bytearray()
    _write(data, STRUCT, struct)
    return bytes(data)


def _read(data: Iterator[int], kind: int) -> Any:
    if kind in _INTEGERS:
        zigzag = _read_varint(data)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == LIST:
        size, item_kind = divmod(next(data), 16)
        size = _read_varint(data) if size == _LONG_LIST else size
        return item_kind, [_read(data, item_kind) for _ in range(size)]
    if kind == STRUCT:
        struct: Struct = {}
        number = 0
        while (header := next(data)) != _STOP:
            step, field_kind = divmod(header, 16)
            number = number + step if step else _read(data, I64)
            struct[number] = field_kind, _read(data, field_kind)
        return struct
    return bytes(islice(data, _read_varint(data) if kind == _BINARY else _FIXED_SIZES[kind]))


def _write(data: bytearray, kind: int, value: Any) -> None:
    if kind in _INTEGERS:
        _write_varint(data, (value << 1) ^ (value >> 63))
    elif kind == LIST:
        item_kind, items = value
        data.append(16 * min(len(items), _LONG_LIST) + item_kind)
        if len(items) >= _LONG_LIST:
            _write_varint(data, len(items))
        for item in items:
            _write(data, item_kind, item)
    elif kind == STRUCT:
        last = 0
        for number, (field_kind, field) in value.items():
            if 0 < number - last <= _LARGEST_STEP:
                data.append(16 * (number - last) + field_kind)
            else:
                data.append(field_kind)
                _write(data, I64, number)
            _write(data, field_kind, field)
            last = number
        data.append(_STOP)
    else:
        if kind == _BINARY:
            _write_varint(data, len(value))
        data += value


def _read_varint(data: Iterator[int]) -> int:
    number = shift = 0
    while (byte := next(data)) >= 128:
        number |= (byte - 128) << shift
        shift += 7
    return number | byte << shift


def _write_varint(data: bytearray, number: int) -> None:
    while number >= 128:
        data.append(128 + number % 128)
        number >>= 7
    data.append(number)
