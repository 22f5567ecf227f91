"""A result file as an xarray backend. h5netcdf reads the same, but takes milliseconds to open each array."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint, CachingFileManager
from xarray.core import indexing

from ._core import with_hdf5
from ._result import assemble, flat_name, may_hold_failures, with_missing

GROUPS = ["outcome", "summary", "events", "partial-derivative", "tally", "data", "fit", "by-batch", "splitting-levels"]
NO_VALUES = b"This is a netCDF dimension but not a netCDF variable"


class _File(h5py.File):  # type: ignore[misc]  # h5py has no annotations
    """Every use of HDF5 takes its turn with the runs of other threads, even a close by the garbage collector."""

    def close(self) -> None:
        with_hdf5(super().close)


class StoredArray(BackendArray):
    def __init__(self, manager: Any, path: str, dataset: h5py.Dataset, has_missing: bool) -> None:
        self.manager, self.path, self.has_missing = manager, path, has_missing
        self.shape, self.dtype = dataset.shape, np.dtype(np.float64) if has_missing else dataset.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        def read(positions: tuple[Any, ...]) -> Any:
            values = with_hdf5(lambda: np.asarray(self.manager.acquire()[self.path][positions]))
            return with_missing(values) if self.has_missing else values

        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER_1VECTOR, read)


def _datasets(group: h5py.Group) -> dict[str, h5py.Dataset]:
    """By path, with those of its groups that hold results."""
    found = {}
    for name, item in group.items():
        if isinstance(item, h5py.Dataset):
            found[f"{group.name}/{name}".lstrip("/")] = item
        elif group.name != "/" or name in GROUPS:
            found |= _datasets(item)
    return found


def _variables(manager: Any) -> dict[str, xr.Variable]:
    file = manager.acquire()
    datasets = _datasets(file)
    scales = {dataset.id: flat_name(path) for path, dataset in datasets.items() if h5py.h5ds.is_scale(dataset.id)}
    variable: Any = xr.Variable  # these two constructors have no annotations
    lazy: Any = indexing.LazilyIndexedArray
    has_failures = bool(file.attrs["failed_replicates"])  # whose samples 0.1.0 did not mark
    variables = {}
    for path, dataset in datasets.items():
        if dataset.id not in scales:
            axes = [scales[h5py.h5r.dereference(used[0], file.id)] for used in dataset.attrs["DIMENSION_LIST"]]
        elif dataset.attrs["NAME"].startswith(NO_VALUES):
            continue
        else:
            axes = [flat_name(path)]
        if h5py.check_string_dtype(dataset.dtype):
            values = dataset.asstr()[...]
        else:
            has_missing = "_FillValue" in dataset.attrs or (
                has_failures and may_hold_failures(path, axes, dataset.dtype)
            )
            values = lazy(StoredArray(manager, path, dataset, has_missing))
        variables[flat_name(path)] = variable(axes, values)
    return variables


def _study(file: h5py.File) -> str:
    return f"{file.attrs['fingerprint']} {file.attrs['seed']}"


def _reopen(path: str, study: str, mode: str) -> h5py.File:
    file = _File(path, mode)
    if _study(file) != study:
        file.close()
        raise OSError(f"{path} has been replaced by another result; open it again")
    return file


def _close(manager: Any) -> None:
    with_hdf5(manager.close)


def _open(path: str) -> xr.Dataset:
    with h5py.File(path, "r") as file:
        manager: Any = CachingFileManager(_reopen, path, _study(file), mode="r")
    result = assemble(_variables(manager), dict(manager.acquire().attrs))
    result.set_close(partial(_close, manager))
    return result


class ResultBackend(BackendEntrypoint):
    def open_dataset(self, filename_or_obj: Any, drop_variables: Any = None, **options: Any) -> xr.Dataset:
        return with_hdf5(lambda: _open(os.path.abspath(filename_or_obj)))
