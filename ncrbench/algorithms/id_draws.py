"""A random number for each user and item that depends on nothing but the seed and their ids."""

import zlib

import numpy as np

from ncrbench.common.arrays import Floats, Ints, Texts


def _mixed(bits: Ints) -> Ints:
    """The SplitMix64 finaliser."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def id_hashes(ids: Texts, seed: int) -> Ints:
    checksums = np.array([zlib.crc32(str(name).encode()) for name in ids], dtype=np.uint64)
    return _mixed(checksums | np.uint64(seed << 32))


def pair_draws(user_hashes: Ints, item_hashes: Ints) -> Floats:
    """Uniform on 0 to 1. The two arrays broadcast."""
    return (_mixed(user_hashes * np.uint64(3) + item_hashes) >> 11) / 2.0**53
