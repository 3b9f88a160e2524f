"""Writes columns of numbers as text by array arithmetic, many times faster than `np.savetxt`.

Each function gives characters as [position, row], right-aligned in the least width that fits.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nucalib.arrays import FloatArray
from nucalib.io.files import written_whole

type Characters = NDArray[np.uint8]

_SPACE, _MINUS, _PLUS, _POINT, _ZERO, _EXPONENT, _NEWLINE = b" -+.0e\n"


def decimal(values: ArrayLike, places: int) -> Characters:
    """Finite numbers with `places` digits after the point."""
    scaled = np.rint(np.asarray(values, float) * 10**places).astype(np.int64)
    rest = abs(scaled)
    largest = rest.max(initial=0)
    rest = rest.astype(np.min_scalar_type(largest + 10))
    width = max(len(str(largest)), places + 1) + int((scaled < 0).any())
    text = np.empty((width, scaled.size), np.uint8)
    sign = np.where(scaled < 0, np.uint8(_MINUS), np.uint8(_SPACE))
    for power, characters in enumerate(text[::-1]):
        higher = rest // 10
        characters[:] = rest - 10 * higher + _ZERO
        if power > places:
            ended = rest == 0
            np.copyto(characters, sign, where=ended)
            sign[ended] = _SPACE
        rest = higher
    return np.insert(text, width - places, _POINT, axis=0) if places else text


def scientific(values: FloatArray, places: int) -> Characters:
    """Numbers such as 1.25e-07, with `places` digits after the point. Below 10⁻⁹⁹ they are 0."""
    values = np.where(abs(values) < 1e-99, 0, values)
    exponent = np.floor(np.log10(np.where(values == 0, 1, abs(values)))).astype(int)
    tens, ones = np.divmod(abs(exponent), 10)
    sign = np.where(exponent < 0, _MINUS, _PLUS)
    tail = np.array([np.full(values.size, _EXPONENT), sign, _ZERO + tens, _ZERO + ones], np.uint8)
    return np.vstack([decimal(values / 10.0**exponent, places), tail])


def write_columns(
    path: Path, header: str, columns: Sequence[Characters], separator: str = " "
) -> None:
    gap = np.full((1, columns[0].shape[1]), ord(separator), np.uint8)
    text = np.vstack([part for column in columns for part in (column, gap)])
    text[-1] = _NEWLINE
    with written_whole(path) as partial, partial.open("wb") as file:
        file.write(f"{header}\n".encode())
        file.write(text.T.tobytes())
