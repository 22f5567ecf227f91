from __future__ import annotations

import threading
from typing import TYPE_CHECKING

import numpy as np

from . import _core

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Stepper:
    """Replicates that you advance, read, change and resample. Model.start makes them.

    stepper[name] has a row for each replicate. A call that raises has changed nothing.
    """

    def __init__(self, core: _core.Stepper, seed: int) -> None:
        self._core = core
        self._lock = threading.Lock()
        self.seed = seed

    def __len__(self) -> int:
        with self._lock:
            return self._core.size

    @property
    def time(self) -> float:
        with self._lock:
            return self._core.time

    @property
    def stopped(self) -> NDArray[np.bool_]:
        """For each replicate, whether `stop` has held. Such a replicate stays as it was then."""
        with self._lock:
            return np.array(self._core.stopped(), dtype=bool)

    def advance(self, time: float) -> None:
        """Fire all that happens up to this time, which may be from the present to the model's `until`."""
        with self._lock:
            self._core.advance(float(time))

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        """A read-only copy of a place, a parameter or a recorded observable."""
        with self._lock:
            values = self._core.get(str(name))
        values.flags.writeable = False  # so that stepper["I"][0] = 5 does not pass for a change
        return values

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        """Set a place or a parameter. The values are broadcast to the shape of stepper[name]."""
        with self._lock:
            shape = (self._core.size, *self._core.shape(str(name)))
            try:
                whole = np.broadcast_to(np.asarray(values, dtype=float), shape)
            except ValueError as error:
                raise _core.InputError(f"'{name}' needs numbers that fit the shape {shape}") from error
            self._core.set(name, whole)

    def resample(self, parents: ArrayLike) -> None:
        """Make replicate k a copy of replicate parents[k]. Copies keep their clocks' ages, and go on independently."""
        numbers = np.asarray(parents)
        if numbers.ndim != 1 or (numbers.size and (numbers.dtype.kind not in "iu" or numbers.min() < 0)):
            raise _core.InputError(
                "resample takes a list of replicates' numbers, from 0; for a mask, use np.flatnonzero"
            )
        with self._lock:
            self._core.resample(numbers)
