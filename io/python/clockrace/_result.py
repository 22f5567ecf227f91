"""A result as one xarray.Dataset, in which the file's /outcome/status is "outcome.status"."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import NDArray

# xarray and h5py are imported where they are used: they take far longer to import than most runs take.


def flat_name(path: str) -> str:
    return path.replace("/", ".")


def may_hold_failures(path: str, axes: Sequence[str], dtype: np.dtype[Any]) -> bool:
    """Whether the array has -1 for the samples of a failed replicate."""
    return dtype == np.int64 and tuple(axes[:2]) == ("scenario", "replicate") and path != "outcome/events"


def with_missing(counts: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(counts == -1, np.nan, counts)


def warn_of_summaries(arrays: Mapping[Any, Any]) -> None:
    """Say what a reader of the stored means must know. The arrays go by their flat names."""
    prefix = "summary.undefined."
    cautions = [
        _core.undefined_sentence(name.removeprefix(prefix), most)
        for name in arrays
        if name.startswith(prefix) and "partial-derivative" not in name and (most := np.asarray(arrays[name]).max())
    ]
    if "summary.effective_size" in arrays:
        least = np.asarray(arrays["summary.effective_size"]).min()
        cautions.append(_core.degeneracy_sentence(least, len(arrays["replicate"])))
    for caution in filter(None, cautions):
        warnings.warn(caution, RuntimeWarning, stacklevel=3)


def assemble(variables: Mapping[str, xr.Variable], attributes: Mapping[str, Any]) -> xr.Dataset:
    import xarray as xr

    # Of the arrays outside the groups, only the swept parameters have the scenario as their one axis.
    swept = {name: array for name, array in variables.items() if array.dims == ("scenario",) and "." not in name}
    return xr.Dataset({name: array for name, array in variables.items() if name not in swept}, swept, attributes)


def in_memory(arrays: Mapping[str, tuple[Sequence[str], Any]], attributes: Mapping[str, Any]) -> xr.Dataset:
    import xarray as xr

    variable: Callable[..., xr.Variable] = xr.Variable  # whose constructor has no annotations
    variables = {
        flat_name(path): variable([*map(flat_name, dimensions)], values, fastpath=True)
        for path, (dimensions, values) in arrays.items()
    }
    return assemble(variables, attributes)


def open_result(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open a result file. Its arrays are read when they are used, until the Dataset is closed."""
    import xarray as xr

    from ._stored import ResultBackend

    return xr.open_dataset(path, engine=ResultBackend)
