"""A random number for each user and item that depends on nothing but the seed and their ids."""

import zlib
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints, Texts
from ncrbench.native.compiling import kernel, part


def _mixed(bits: Any) -> Any:
    """The SplitMix64 finaliser, of an array or within a kernel."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


_mixed_in_kernel = part(forceinline=True)(_mixed)


def id_hashes(ids: Texts, seed: int) -> Ints:
    checksums = np.fromiter(map(zlib.crc32, map(str.encode, map(str, ids))), np.uint64, len(ids))
    return _mixed(checksums | np.uint64(seed << 32))


@part(forceinline=True)
def drawn_bits(user_hash: int, item_hashes: Any) -> Any:
    """64 random bits for one item, or for each in a vector of them."""
    return _mixed_in_kernel(item_hashes + user_hash * np.uint64(3))


@part(forceinline=True)
def drawn_below(seed: int, count: int, n: int) -> int:
    """The seed's draw number `count` of a whole number below n. All are unsigned."""
    return (drawn_bits(seed, count) >> np.uint64(32)) * n >> np.uint64(32)


@part(forceinline=True)
def draw(user_hash: int, item_hash: int) -> float:
    """Uniform on 0 to 1."""
    return np.int64(drawn_bits(user_hash, item_hash) >> np.uint64(11)) / 2.0**53


@kernel()
def draw_pairs(user_hashes: Ints, item_hashes: Ints, draws: Floats) -> None:
    for at in range(np.uint64(len(draws))):
        draws[at] = draw(user_hashes[at], item_hashes[at])


def pair_draws(user_hashes: Ints, item_hashes: Ints) -> Floats:
    draw_pairs(user_hashes, item_hashes, draws := np.empty(len(user_hashes)))
    return draws
