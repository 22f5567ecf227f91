"""A result file as an xarray backend. h5netcdf reads the same, but takes milliseconds to open each array."""

from __future__ import annotations

import os
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint, CachingFileManager
from xarray.core import indexing

from ._result import assemble, flat_name

GROUPS = ["", "outcome/", "summary/", "summary/mean/", "summary/sd/", "events/"]
NO_VALUES = b"This is a netCDF dimension but not a netCDF variable"


class StoredArray(BackendArray):
    def __init__(self, manager: Any, path: str, dataset: h5py.Dataset) -> None:
        self.manager, self.path = manager, path
        self.shape, self.dtype = dataset.shape, dataset.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        def read(positions: tuple[Any, ...]) -> Any:
            return np.asarray(self.manager.acquire()[self.path][positions])

        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER_1VECTOR, read)


def _datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    items = {group + name: item for group in GROUPS if f"/{group}" in file for name, item in file[f"/{group}"].items()}
    return {path: item for path, item in items.items() if isinstance(item, h5py.Dataset)}


def _variables(manager: Any) -> dict[str, xr.Variable]:
    file = manager.acquire()
    datasets = _datasets(file)
    scales = {dataset.id: flat_name(path) for path, dataset in datasets.items() if h5py.h5ds.is_scale(dataset.id)}
    variable: Any = xr.Variable  # these two constructors have no annotations
    lazy: Any = indexing.LazilyIndexedArray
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
            values = lazy(StoredArray(manager, path, dataset))
        variables[flat_name(path)] = variable(axes, values)
    return variables


def _study(file: h5py.File) -> str:
    return f"{file.attrs['fingerprint']} {file.attrs['seed']}"


def _reopen(path: str, study: str, mode: str) -> h5py.File:
    file = h5py.File(path, mode)
    if _study(file) != study:
        file.close()
        raise OSError(f"{path} has been replaced by another result; open it again")
    return file


class ResultBackend(BackendEntrypoint):
    def open_dataset(self, filename_or_obj: Any, drop_variables: Any = None, **options: Any) -> xr.Dataset:
        path = os.path.abspath(filename_or_obj)
        with h5py.File(path, "r") as file:
            manager: Any = CachingFileManager(_reopen, path, _study(file), mode="r")
        result = assemble(_variables(manager), dict(manager.acquire().attrs))
        result.set_close(manager.close)
        return result
