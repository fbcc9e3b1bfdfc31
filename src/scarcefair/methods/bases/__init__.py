"""The models that estimate P(y = 1 | x) for the batch methods: seeded, and on one thread."""

from scarcefair.methods.bases.catalogue import BASES, base_defaults, build_base

__all__ = ["BASES", "base_defaults", "build_base"]
