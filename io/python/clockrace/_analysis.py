"""The commands summary, export and plot, on a result in memory or in a file."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from . import _core, _result, _text

if TYPE_CHECKING:
    import xarray as xr

    Result = xr.Dataset | str | os.PathLike[str]


def _listed(values: Any) -> str:
    """A value, a sequence or slice of them, or a mapping from names to those, as the command line takes it."""
    if values is None:
        return ""
    if isinstance(values, Mapping):
        return ",".join(f"{name}={_listed(own)}" for name, own in values.items())
    if isinstance(values, slice):
        return f"{_listed(values.start)}..{_listed(values.stop)}"
    return values if isinstance(values, str) else _text.expression(values).strip("[]").replace(", ", ",")


def _selection(
    names: Sequence[str],
    /,
    *,
    where: str = "",
    sum: str | Sequence[str] | None = None,
    index: Mapping[str, Any] | None = None,
    time: Any = None,
    scenario: Any = None,
    replicate: Any = None,
) -> _core.Selection:
    indices = [_listed({name: members}) for name, members in (index or {}).items()]
    times, scenarios, replicates, sums = map(_listed, (time, scenario, replicate, sum))
    return _core.Selection([*names], indices, times, scenarios, replicates, where, sums)


def _frame(table: IO[bytes]) -> Any:
    import pandas as pd

    table.seek(0)
    return pd.read_csv(table, keep_default_na=False, na_values=[""], float_precision="round_trip", low_memory=False)


def summary(
    result: Result,
    /,
    *names: str,
    quantiles: Sequence[float] = (0.025, 0.5, 0.975),
    versus: Any = None,
    **selection: Any,
) -> Any:
    """Means with their 95% intervals, as the DataFrame of `clockrace summary`. Its attrs["notes"] has the notes.

    The selection is by where, sum, index, time and scenario.
    """
    if "replicate" in selection:
        raise _core.InputError("a summary is of all the replicates, or of those that `where` selects")
    with tempfile.TemporaryFile() as table:
        chosen = _selection(names, **selection)
        notes = _core.summary(_result.origin_of(result), chosen, [*quantiles], _listed(versus), table.fileno())
        frame = _frame(table)
    frame.attrs["notes"] = notes
    return frame


def export(result: Result, /, *names: str, rows: str = "paths", **selection: Any) -> Any:
    """The DataFrame of `clockrace export`, whose rows are paths, outcomes, events or histograms.

    The selection is that of `summary`, and by replicate.
    """
    with tempfile.TemporaryFile() as table:
        _core.export(_result.origin_of(result), _selection(names, **selection), rows, table.fileno())
        return _frame(table)


def plot(
    result: Result,
    output: str | os.PathLike[str],
    /,
    *names: str,
    figure: str = "",
    force: bool = False,
    **selection: Any,
) -> None:
    """Write the report to a file that ends in .html, or a figure to one that ends in .svg."""
    path = Path(output)
    is_svg = path.suffix.lower() == ".svg"
    if not is_svg and (figure or path.suffix.lower() not in (".html", ".htm")):
        raise _core.InputError(f"{path}: the name must end in .svg for a figure, or in .html for a report")
    if path.exists() and not force:
        raise _core.InputError(f"{path}: it exists already; force=True replaces it")
    path.write_bytes(_core.plot(_result.origin_of(result), _selection(names, **selection), figure if is_svg else None))
