"""Random streams, keyed by what they are for and never by the thread that draws from them."""

import zlib

import numpy as np

from linkwise.arrays import u64
from linkwise.compiling import inline


def generator(seed: int, *keys: int | str) -> np.random.Generator:
    """An independent NumPy generator for each seed and keys, such as ``(seed, "chain", 3)``."""
    numbers = [zlib.crc32(key.encode()) if isinstance(key, str) else key for key in keys]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=numbers))


def stream_key(seed: int, *keys: int | str) -> int:
    """A key for :func:`random_bits` and :func:`uniform`, to hand to a kernel."""
    return int(generator(seed, *keys).integers(1 << 63))


@inline
def random_bits(key: int, counter: int) -> int:
    """Value number ``counter`` of the SplitMix64 stream ``key``. It can key a further stream."""
    bits = u64(key) + (u64(counter) + u64(1)) * u64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    return bits ^ (bits >> u64(31))


@inline
def uniform(key: int, counter: int) -> float:
    """Value number ``counter`` of the stream ``key``, as a float in [0, 1)."""
    return (random_bits(key, counter) >> u64(11)) * 2.0**-53
