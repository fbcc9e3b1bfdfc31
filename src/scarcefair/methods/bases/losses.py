"""The losses of the linear models, as functions of the rows' margins."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from scarcefair.arrays import Floats, Ints


@dataclass(frozen=True)
class LogLoss:
    label: Ints
    weight: Floats | float = 1.0

    def __call__(self, margin: Floats) -> tuple[float, Floats]:
        """Return the summed loss, and its gradient."""
        losses = np.log1p(np.exp(-abs(margin))) + np.maximum(margin, 0) - self.label * margin
        return float(np.sum(self.weight * losses)), self.weight * (expit(margin) - self.label)

    def curvature(self, margin: Floats) -> Floats:
        return np.asarray(self.weight * expit(margin) * expit(-margin))

    @property
    def typical_curvature(self) -> float:
        return 0.15 * float(np.mean(self.weight))


@dataclass(frozen=True)
class SquaredHinge:
    label: Ints
    weight: Floats | float = 1.0

    def __call__(self, margin: Floats) -> tuple[float, Floats]:
        """Return the summed loss, and its gradient."""
        shortfall = self._shortfall(margin)
        weighted = self.weight * shortfall
        return float(weighted @ shortfall), -2 * weighted

    def curvature(self, margin: Floats) -> Floats:
        return np.asarray(2.0 * self.weight * (self._shortfall(margin) != 0))

    @property
    def typical_curvature(self) -> float:
        return float(np.mean(self.weight))

    def _shortfall(self, margin: Floats) -> Floats:
        """Return how far each margin must move to reach 1 for a positive, or -1 for a negative."""
        sign = 2.0 * self.label - 1
        return sign * np.maximum(1 - sign * margin, 0)


LabelLoss: TypeAlias = LogLoss | SquaredHinge
