"""The noisy finite Fourier series of Nader et al. (Eqs. 3–5), and a made-up recording."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from gridqml.choices import check_choices
from gridqml.runtime import Stream
from gridqml.runtime.arrays import Array, library, like

POPULATION = 50
BOUND = 4
"""Every coefficient stays within this many of its standard deviations."""

_NOISE = 0.01


@dataclass(frozen=True)
class Waveforms:
    """A family of waveforms. Its members are vectors θ = [a₀ … a_m, b₁ … b_m, ε₁ … ε_points].

    Attributes:
        wavelength: λ, the shortest in the series. There are m = ⌊length / λ⌋ harmonics.
        noise: ``printed`` has ε inside the sum, as Eq. 4 does, which multiplies it by √2 · m.
            ``once`` adds it once.
        spread: Whether 1 / (2m + 1) is the standard ``deviation`` of a and b, or their
            ``variance``.
    """

    wavelength: float
    points: int = 1000
    length: float = 20.0
    noise: Literal["printed", "once"] = "printed"
    spread: Literal["deviation", "variance"] = "deviation"

    def __post_init__(self) -> None:
        if not 0 < self.wavelength <= self.length:
            raise ValueError(
                f"The wavelength must be above 0 and at most {self.length}, not {self.wavelength}."
            )
        check_choices(self)

    @property
    def harmonics(self) -> int:
        """m, the number of terms in the series."""
        return int(self.length / self.wavelength + 1e-9)

    @property
    def x(self) -> np.ndarray:
        """The sampling points, from −length / 2 to length / 2."""
        return np.linspace(-self.length / 2, self.length / 2, self.points)

    @property
    def deviations(self) -> np.ndarray:
        """The standard deviation of each entry of θ."""
        count = 2 * self.harmonics + 1
        deviation = 1 / count if self.spread == "deviation" else count**-0.5
        return np.repeat([deviation, _NOISE], [count, self.points])

    def draw(self, rng: np.random.Generator, count: int = POPULATION) -> np.ndarray:
        """Random members (count, entries of θ), as for the search's first population."""
        normal = rng.standard_normal((count, len(self.deviations)))
        return normal.clip(-BOUND, BOUND) * self.deviations

    @cached_property
    def _basis(self) -> np.ndarray:
        phases = 2 * np.pi / self.length * np.outer(self.x, np.arange(1, self.harmonics + 1))
        return np.c_[np.ones(self.points), 2**0.5 * np.cos(phases), 2**0.5 * np.sin(phases)]

    def rows(self, theta: Array) -> Array:
        """One member's samples (x, y): (points, 2). A tensor keeps its gradient."""
        gain = 2**0.5 * self.harmonics if self.noise == "printed" else 1
        y = like(self._basis, theta) @ theta[: -self.points] + gain * theta[-self.points :]
        return library(theta).stack([like(self.x, theta), y], 1)

    def __reduce__(self) -> tuple[type, tuple]:
        """Only the fields, so that equal families have one key on disk."""
        fields = float(self.wavelength), self.points, float(self.length), self.noise, self.spread
        return Waveforms, fields


def example_recording(seed: int, seconds: float = 2.0) -> pd.DataFrame:
    """Three phases of 230 V at about 50 Hz, sampled at 3,200 Hz, with harmonics, noise and a sag.

    From 0.20 to 0.26 s phase a sags by 30%, and the others by 10%.
    """
    rng, time = Stream.RECORDING.rng(seed), np.arange(round(3200 * seconds)) / 3200
    phase = 2 * np.pi * (rng.normal(50, 0.02) * time[:, None] + rng.random() - np.arange(3) / 3)
    waves = np.sin(phase) + 0.03 * np.sin(5 * phase) + 0.02 * np.sin(7 * phase)
    waves *= 1 - np.outer((time >= 0.2) & (time < 0.26), [0.3, 0.1, 0.1])
    volts = 230 * 2**0.5 * (waves + rng.normal(0, 0.01, waves.shape))
    frame = pd.DataFrame(volts, pd.Index(time, name="time_s"), ["Va", "Vb", "Vc"])
    frame.attrs["units"] = dict.fromkeys(frame, "V")
    return frame
