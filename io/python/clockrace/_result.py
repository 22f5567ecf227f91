"""A result as one xarray.Dataset, in which the file's /outcome/status is "outcome.status"."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

# xarray and h5py are imported where they are used: they take far longer to import than most runs take.

GROUPS = ["", "outcome", "summary", "summary/mean", "summary/sd", "events"]


def flat_name(path: str) -> str:
    return path.replace("/", ".")


def _assemble(variables: Mapping[str, xr.Variable], attributes: Mapping[str, Any]) -> xr.Dataset:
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
    return _assemble(variables, attributes)


def open_result(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open a result file. Its arrays are read when they are used, until the Dataset is closed."""
    import h5py
    import xarray as xr

    with h5py.File(path) as file:
        present = [group for group in GROUPS if f"/{group}" in file]
    groups = {
        group: xr.open_dataset(path, engine="h5netcdf", group=group or None, decode_cf=False) for group in present
    }
    variables = {}
    for group, contents in groups.items():
        if group == "events":
            contents = contents.rename_dims({axis: f"events.{axis!s}" for axis in contents.dims})
        for name, array in contents.variables.items():
            variables[flat_name(f"{group}/{name!s}".lstrip("/"))] = array

    def close() -> None:
        for contents in groups.values():
            contents.close()

    result = _assemble(variables, groups[""].attrs)
    result.set_close(close)
    return result
