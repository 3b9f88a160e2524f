"""Random streams that depend on what is simulated, never on cores, batches or order."""

import hashlib

import numpy as np


def stream(seed: int, *labels: str | int) -> np.random.Generator:
    """Return the generator of a master seed and labels, such as a scenario and a replicate."""
    digest = hashlib.sha256("\0".join(map(str, labels)).encode()).digest()
    key = np.frombuffer(digest, dtype="<u4").tolist()
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
