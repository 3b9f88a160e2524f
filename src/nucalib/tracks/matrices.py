"""Algebra of 5 × 5 curvature matrices, for which a call to LAPACK costs more than the work."""

import math

from nucalib.arrays import FloatArray
from nucalib.tracks.line import PARAMETERS, Step, inlined


@inlined
def cholesky(matrix: FloatArray, damping: float, factor: FloatArray) -> None:
    """Fill `factor` with the lower L of L Lᵀ = matrix + damping × its diagonal."""
    for i in range(PARAMETERS):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if i == j:
                factor[i, i] = math.sqrt(max(rest + damping * matrix[i, i], 1e-12 * matrix[i, i]))
            else:
                factor[i, j] = rest / factor[j, j]


@inlined
def solve_lower(m: FloatArray, v: Step) -> Step:
    """L⁻¹ v."""
    a = v[0] / m[0, 0]
    b = (v[1] - m[1, 0] * a) / m[1, 1]
    c = (v[2] - m[2, 0] * a - m[2, 1] * b) / m[2, 2]
    d = (v[3] - m[3, 0] * a - m[3, 1] * b - m[3, 2] * c) / m[3, 3]
    return a, b, c, d, (v[4] - m[4, 0] * a - m[4, 1] * b - m[4, 2] * c - m[4, 3] * d) / m[4, 4]


@inlined
def solve_upper(m: FloatArray, v: Step) -> Step:
    """L⁻ᵀ v, which gives standard normal numbers the covariance (L Lᵀ)⁻¹."""
    e = v[4] / m[4, 4]
    d = (v[3] - m[4, 3] * e) / m[3, 3]
    c = (v[2] - m[4, 2] * e - m[3, 2] * d) / m[2, 2]
    b = (v[1] - m[4, 1] * e - m[3, 1] * d - m[2, 1] * c) / m[1, 1]
    return (v[0] - m[4, 0] * e - m[3, 0] * d - m[2, 0] * c - m[1, 0] * b) / m[0, 0], b, c, d, e


@inlined
def squared_length(v: Step) -> float:
    return v[0] * v[0] + v[1] * v[1] + v[2] * v[2] + v[3] * v[3] + v[4] * v[4]


@inlined
def squared_distance(m: FloatArray, k: int, v: Step) -> float:
    """vᵀ L Lᵀ v for L = m[:, :, k], a layout in which a loop over k runs as vectors."""
    a, b, c, d, e = v
    return squared_length(
        (
            m[0, 0, k] * a + m[1, 0, k] * b + m[2, 0, k] * c + m[3, 0, k] * d + m[4, 0, k] * e,
            m[1, 1, k] * b + m[2, 1, k] * c + m[3, 1, k] * d + m[4, 1, k] * e,
            m[2, 2, k] * c + m[3, 2, k] * d + m[4, 2, k] * e,
            m[3, 3, k] * d + m[4, 3, k] * e,
            m[4, 4, k] * e,
        )
    )


@inlined
def plus(v: Step, times: float, w: Step) -> Step:
    """v + times × w. Unlike arrays, tuples stay in registers."""
    a, b, c, d, e = v
    return a + times * w[0], b + times * w[1], c + times * w[2], d + times * w[3], e + times * w[4]


@inlined
def determinant(m: FloatArray) -> float:
    """Of L."""
    return float(m[0, 0] * m[1, 1] * m[2, 2] * m[3, 3] * m[4, 4])
