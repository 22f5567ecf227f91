"""A result as one xarray.Dataset, in which the file's /outcome/status is "outcome.status"."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import NDArray

MILLISECONDS_IN_DAY = 86_400_000

# xarray and h5py are imported where they are used: they take far longer to import than most runs take.


# What each Dataset that clockrace has returned is of, by its id. One that is derived from it is not among them.
_origins: dict[int, _core.HeldResult | str] = {}


def _with_origin(result: xr.Dataset, origin: _core.HeldResult | str) -> xr.Dataset:
    _origins[id(result)] = origin
    weakref.finalize(result, _origins.pop, id(result))
    return result


def origin_of(result: xr.Dataset | str | os.PathLike[str]) -> _core.HeldResult | str:
    if isinstance(result, str | os.PathLike):
        return os.fspath(result)
    if id(result) not in _origins:
        raise _core.InputError(
            "give the Dataset as run, fit or open_result returned it, or a file's name; select with the keywords"
        )
    return _origins[id(result)]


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

    variables = dict(variables)
    for name in {"time", "data.time"} & variables.keys() if "start" in attributes else ():
        offsets = np.round(variables[name].values * MILLISECONDS_IN_DAY).astype("m8[ms]")
        dates = np.datetime64(attributes["start"], "ms") + offsets
        if (dates.astype("M8[ns]").astype("M8[ms]") == dates).all():  # xarray's dates are from 1678 to 2262
            variables[name] = variables[name].copy(data=dates.astype("M8[ns]"))
    # Of the arrays outside the groups, only the swept parameters have the scenario as their one axis.
    swept = {name: array for name, array in variables.items() if array.dims == ("scenario",) and "." not in name}
    return xr.Dataset({name: array for name, array in variables.items() if name not in swept}, swept, attributes)


def in_memory(
    arrays: Mapping[str, tuple[Sequence[str], Any]], attributes: Mapping[str, Any], held: _core.HeldResult
) -> xr.Dataset:
    import xarray as xr

    variable: Callable[..., xr.Variable] = xr.Variable  # whose constructor has no annotations
    variables = {
        flat_name(path): variable([*map(flat_name, dimensions)], values, fastpath=True)
        for path, (dimensions, values) in arrays.items()
    }
    return _with_origin(assemble(variables, attributes), held)


def open_result(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open a result file. Its arrays are read when they are used, until the Dataset is closed."""
    import xarray as xr

    from ._stored import ResultBackend

    return _with_origin(xr.open_dataset(path, engine=ResultBackend), os.path.abspath(path))
