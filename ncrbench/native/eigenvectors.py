"""The eigenvectors of a small symmetric matrix. Unlike LAPACK's, their bits are the same on every processor.

Householder's reflections make the matrix tridiagonal, and shifted QR steps then make it diagonal (Golub and Van Loan,
Matrix Computations, section 8.3).
"""

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.native.compiling import kernel
from ncrbench.native.simd import dot

_NEGLIGIBLE = 1e-14  # as a share of the largest entry
_MOST_STEPS = 50  # for each eigenvalue; two or three are usual


@kernel()
def _tridiagonalise(matrix: Floats, vectors: Floats, beside: Floats, image: Floats) -> None:
    """Fill `beside` with the entries next to the new diagonal, and reflect the columns of `vectors` alike."""
    for last in range(len(matrix) - 1, 0, -1):
        normal, before = matrix[last, :last], range(np.uint64(last))
        length = np.sqrt(dot(normal, normal))
        if length <= _NEGLIGIBLE:
            continue
        beside[last - 1] = -length if normal[last - 1] > 0 else length
        normal[last - 1] -= beside[last - 1]
        scale = np.sqrt(2 / dot(normal, normal))
        for at in before:
            normal[at] *= scale
        for row in before:
            image[row] = dot(matrix[row, :last], normal)
        along = dot(image[:last], normal) / 2
        for at in before:
            image[at] -= along * normal[at]
        for row in before:
            of_normal, of_image = normal[row], image[row]
            for at in before:
                matrix[row, at] -= of_normal * image[at] + of_image * normal[at]
        for row in range(np.uint64(len(vectors))):
            along = dot(vectors[row, :last], normal)
            for at in before:
                vectors[row, at] -= along * normal[at]


@kernel()
def _diagonalise(values: Floats, beside: Floats, vectors: Floats) -> None:
    """Turn the diagonal into the eigenvalues, and rotate the rows of `vectors` alike."""
    for last in range(len(values) - 1, 0, -1):
        for _ in range(_MOST_STEPS):
            first = last
            while first and abs(beside[first - 1]) > _NEGLIGIBLE:
                first -= 1
            if first == last:
                break
            half, square = (values[last - 1] - values[last]) / 2, beside[last - 1] * beside[last - 1]
            root = np.sqrt(half * half + square)
            shift = values[last] - square / (half + root if half >= 0 else half - root)
            kept, bulge = values[first] - shift, beside[first]
            for at in range(first, last):
                length = np.sqrt(kept * kept + bulge * bulge)
                cos, sin = (kept / length, bulge / length) if length else (1.0, 0.0)
                if at > first:
                    beside[at - 1] = length
                mixed = sin * (values[at + 1] - values[at]) + 2 * cos * beside[at]
                values[at], values[at + 1] = values[at] + sin * mixed, values[at + 1] - sin * mixed
                beside[at] = kept = cos * mixed - beside[at]
                bulge, beside[at + 1] = sin * beside[at + 1], cos * beside[at + 1]
                upper, lower = vectors[at], vectors[at + 1]
                for f in range(np.uint64(len(upper))):
                    upper[f], lower[f] = cos * upper[f] + sin * lower[f], cos * lower[f] - sin * upper[f]


def eigenvectors(matrix: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues (n,), in no particular order, and their vectors as the columns of a matrix (n, n)."""
    n, scale = len(matrix), np.abs(matrix).max() or 1.0
    scaled, reflected, beside = np.ascontiguousarray(matrix / scale), np.eye(n), np.zeros(n)
    _tridiagonalise(scaled, reflected, beside, np.empty(n))
    values, vectors = scaled.diagonal().copy(), reflected.T.copy()
    _diagonalise(values, beside, vectors)
    return values * scale, vectors.T
