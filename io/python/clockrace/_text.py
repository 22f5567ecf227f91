"""Python values as the text that the readers take: TOML, CSV and the model language."""

import csv
import datetime
import io
import json
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._core import InputError

# A mapping from each column's name to its values, a DataFrame or a named Series.
Columns = Any


def _plain(value: Any) -> Any:
    """NumPy, pandas and xarray values as Python's own, and any sequence as a list."""
    if hasattr(value, "__array__"):
        array = np.asanyarray(value)  # a masked value becomes None
        if array.dtype.kind in "mM":
            array = array.astype(f"{array.dtype.kind}8[us]")
        value = array.tolist()
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    if isinstance(value, tuple | range):
        return list(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def expression(value: Any) -> str:
    """A parameter's or run key's value, as the command line would give it."""
    value = _plain(value)
    if isinstance(value, list):
        return f"[{', '.join(map(expression, value))}]"
    if isinstance(value, float) and math.isinf(value):
        return "(1/0)" if value > 0 else "(-1/0)"
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    return str(int(value) if isinstance(value, bool) else value)


def run_key(key: str, value: Any) -> str:
    """As an expression, but for the table of a precision."""
    if key != "precision" or not isinstance(value, Mapping):
        return expression(value)
    if value.keys() == {"of", "relative"}:
        return f"{value['of']}=100 * ({value['relative']})%"
    if value.keys() == {"of", "absolute"}:
        return f"{value['of']}={value['absolute']}"
    raise InputError("precision needs the key 'of', and either 'relative' or 'absolute'")


def _drawn_columns(result: Any) -> dict[str, Any]:
    """The drawn parameters of a result's Dataset, with a column for each element."""
    columns = {}
    for name, array in result.data_vars.items():
        if "." in name or "replicate" not in array.dims or "time" in array.dims:
            continue
        first = array.isel(scenario=0, missing_dims="ignore")
        if not (array == first).all():
            raise InputError("the scenarios have draws of their own; choose one with isel(scenario=...)")
        sets = first.dims[1:]
        for element in np.ndindex(first.shape[1:]):
            labels = ",".join(str(first[axis].values[k]) for axis, k in zip(sets, element, strict=True))
            columns[f"{name}[{labels}]" if sets else name] = first.values[:, *element]
    return columns


def _cell(value: Any) -> Any:
    """pandas holds a column of whole numbers with gaps as floats and NaN."""
    if isinstance(value, datetime.timedelta):
        value = _plain(value)
    if not isinstance(value, float):
        return value
    return "" if math.isnan(value) else int(value) if value.is_integer() else value


def _index_columns(columns: Columns) -> list[tuple[str, Any]]:
    """The levels of a DataFrame's index, unless it is only the rows' numbers or repeats a column."""
    index = getattr(columns, "index", None)
    if index is None or (index.names == [None] and index.dtype.kind in "iu"):
        return []
    levels = [(name or "", index.get_level_values(level)) for level, name in enumerate(index.names)]
    return [(name, values) for name, values in levels if name not in columns]


def csv_text(columns: Columns) -> str:
    if hasattr(columns, "to_frame"):
        columns = columns.to_frame()
    named = [*_index_columns(columns), *((name, columns[name]) for name in columns)]
    values = [_plain(column) for _, column in named]
    if not all(isinstance(column, list) and len(column) == len(values[0]) for column in values):
        raise InputError(f"the columns {list(columns)} must be sequences of one length")
    text = io.StringIO()
    rows = (map(_cell, row) for row in zip(*values, strict=True))
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([[name for name, _ in named], *rows])
    return text.getvalue()


def model_files(name: str, tables: Mapping[str, Any]) -> dict[str, str]:
    """The TOML file `name`, with a line for each entry, and a CSV file beside it for each table of columns."""
    files = {}

    def pair(path: tuple[str, ...], value: Any) -> str:
        return f"{toml(path, str(path[-1]))} = {toml(path, value)}"

    def toml(path: tuple[str, ...], value: Any) -> str:
        takes_table = path[:2] in [("sweep", "table"), ("data", "file"), ("run", "draws")] or (
            path[0] != "sweep" and path[2:] in [("file",), ("table",)]
        )
        if path == ("run", "draws") and hasattr(value, "data_vars"):
            value = _drawn_columns(value)
        if takes_table and hasattr(value, "keys"):
            table = ".".join((name, *path, "csv"))
            while table in files:  # [data] may have several
                table = table.removesuffix("csv") + "next.csv"
            files[table] = csv_text(value)
            value = os.path.basename(table)
        value = _plain(value)
        if isinstance(value, Mapping):
            return f"{{ {', '.join(pair((*path, key), item) for key, item in value.items())} }}"
        if isinstance(value, list):
            return f"[{', '.join(toml(path, item) for item in value)}]"
        if isinstance(value, str | bool):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, datetime.date):
            return value.isoformat()
        if isinstance(value, int | float):
            return repr(value)
        raise InputError(f"'{'.'.join(map(str, path))}' cannot be {value!r}")

    sections = {key: value for key, value in tables.items() if isinstance(value, Mapping)}
    lines = [pair((key,), value) for key, value in tables.items() if key not in sections]
    for section, entries in sections.items():
        lines += [f"[{toml((section,), section)}]", *(pair((section, key), value) for key, value in entries.items())]
    return files | {name: "\n".join(lines) + "\n"}
