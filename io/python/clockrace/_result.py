"""A result as one xarray.Dataset, in which the file's /outcome/status is "outcome.status"."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

# xarray and h5py are imported where they are used: they take far longer to import than most runs take.


def flat_name(path: str) -> str:
    return path.replace("/", ".")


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
