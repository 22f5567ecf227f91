from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, overload

from . import _core, _result, _text
from ._progress import ProgressLine
from ._stepper import Stepper

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import ArrayLike, NDArray

    _Arrays = dict[str, tuple[list[str], NDArray[Any]]]
    _Ran = tuple[_Arrays, dict[str, Any], _core.HeldResult | None]

FilePath = str | os.PathLike[str]
MOST_THREADS = 4096


def _overrides(parameters: Mapping[str, ArrayLike] | None, run_keys: Mapping[str, ArrayLike | None]) -> _core.Overrides:
    if run_keys.get("every") is not None and run_keys.get("times") is not None:
        raise _core.InputError("give every or times, not both")
    if run_keys.get("draws") is not None:
        raise _core.InputError('draws are for run and arrays; otherwise use extend({"run": {"draws": ...}})')
    return _core.Overrides(
        [(name, _text.expression(value)) for name, value in (parameters or {}).items()],
        [(key, _text.run_key(key, value)) for key, value in run_keys.items() if value is not None],
    )


def _threads(threads: int | None) -> int:
    if threads is not None and not 1 <= threads <= MOST_THREADS:
        raise _core.InputError(f"threads: {threads} is not from 1 to {MOST_THREADS}")
    return threads or 0


def _count(name: str, count: float | None) -> int:
    if count is not None and not (1 <= count < 2**63 and count == int(count)):
        raise _core.InputError(f"{name}: {count} is not a whole number, 1 or more")
    return int(count or 0)


def _warn(text: str) -> None:
    warnings.warn(text, RuntimeWarning, stacklevel=4)


def _dataset(
    output: FilePath | None, arrays: _Arrays, attributes: Mapping[str, Any], held: _core.HeldResult | None
) -> xr.Dataset:
    return _result.open_result(output or "") if held is None else _result.in_memory(arrays, attributes, held)


# A process pool sends the model with every task. Keeping the last one spares a worker from compiling it again.
@functools.lru_cache(maxsize=1)
def _restore(saved: tuple[Any, ...], extensions: int) -> Model:
    return Model(_core.LoadedModel.restore(*saved), extensions)


class _LogLikelihood:
    """What Model.likelihood returns. The events are the name of a file, or else the text of a CSV file."""

    def __init__(self, model: Model, events: str, is_file: bool) -> None:
        self._model, self._events, self._is_file = model, events, is_file
        self._source: _core.Table | str = events if is_file else _core.Table("<events>", events, 2)

    def __reduce__(self) -> tuple[Any, ...]:
        return _LogLikelihood, (self._model, self._events, self._is_file)

    def __call__(self, parameters: Mapping[str, ArrayLike] | None = None, **run_keys: Any) -> xr.DataArray:
        import xarray as xr

        found = self._model._loaded.log_likelihoods(_overrides(parameters, run_keys), self._source)
        values, scenarios, replicates, swept, impossible = found
        if impossible:
            warnings.warn(f"a path is impossible: {impossible}", RuntimeWarning, stacklevel=2)
        coordinates = {"path.scenario": ("path", scenarios), "path.replicate": ("path", replicates)}
        parameter_values = {name: ("scenario", column) for name, column in swept.items()}
        return xr.DataArray(values.T, {**coordinates, **parameter_values}, ["scenario", "path"], "log_likelihood")


class _DataLikelihood:
    """What Model.likelihood returns for a model's own data."""

    def __init__(self, model: Model, **defaults: Any) -> None:
        self._model, self._defaults = model, defaults

    def __call__(self, parameters: Mapping[str, ArrayLike] | None = None, **options: Any) -> xr.DataArray:
        import xarray as xr

        values, errors, swept = self._filter(parameters, **{**self._defaults, **options})
        coordinates = {name: ("scenario", column) for name, column in {**swept, "se": errors}.items()}
        return xr.DataArray(values, coordinates, ["scenario"], "log_likelihood")

    def value(self, parameters: Mapping[str, ArrayLike] | None = None, **options: Any) -> float:
        """The same for a model with no sweep, as a plain number, which costs less to set up."""
        values, _, _ = self._filter(parameters, **{**self._defaults, **options})
        if len(values) > 1:
            raise _core.InputError(f"the model has {len(values)} scenarios, and so no one value")
        return float(values[0])

    def _filter(
        self,
        parameters: Mapping[str, ArrayLike] | None,
        /,
        *,
        particles: float | None = None,
        filters: float = 16,
        threads: int | None = None,
        keep_going: bool = False,
        **run_keys: ArrayLike | None,
    ) -> tuple[NDArray[Any], NDArray[Any], dict[str, NDArray[Any]]]:
        sizes = _count("particles", particles), _count("filters", filters), _threads(threads)
        values, errors, swept, cautions = self._model._loaded.filter(
            _overrides(parameters, run_keys), *sizes, keep_going
        )
        for caution in cautions:
            _warn(caution)
        return values, errors, swept


class Model:
    """A model with all its tables, read once. It never changes, any thread may run it, and it can be pickled."""

    def __init__(self, loaded: _core.LoadedModel, extensions: int = 0) -> None:
        """Not for direct use: see from_file, from_string and from_dict."""
        self._loaded = loaded
        self._extensions = extensions

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._loaded.saved(), self._extensions)

    @classmethod
    def from_file(cls, path: FilePath) -> Model:
        """Read TOML, SBML (.xml) or BioNetGen (.net)."""
        return cls(_core.LoadedModel(os.path.normpath(path), {}, None))

    @classmethod
    def from_string(cls, toml: str, folder: FilePath = "") -> Model:
        """Read TOML text, whose paths are relative to `folder`."""
        name = os.path.normpath(os.path.join(folder, "<model>"))
        return cls(_core.LoadedModel(name, {name: toml}, None))

    @classmethod
    def from_dict(cls, tables: Mapping[str, Any], folder: FilePath = "") -> Model:
        """Read the tables of a model file. Arrays may stand for lists, and columns or a DataFrame for a CSV file."""
        name = os.path.normpath(os.path.join(folder, "<model>"))
        return cls(_core.LoadedModel(name, _text.model_files(name, tables), None))

    def extend(self, tables: Mapping[str, Any]) -> Model:
        """A model that imports this one, and adds or replaces these entries."""
        name = f"<extension {self._extensions + 1}>"
        files = _text.model_files(name, {**tables, "import": self._loaded.name})
        return Model(_core.LoadedModel(name, files, self._loaded), self._extensions + 1)

    def grid(self, /, **values: ArrayLike) -> Model:
        """The model swept over every combination of these parameters' values. The last varies fastest."""
        return self.extend({"sweep": {"grid": values}})

    def points(self, /, **values: ArrayLike) -> Model:
        """The model swept over arrays of one length, with a scenario for each position."""
        return self.extend({"sweep": {"table": values}})

    def explain(self, parameters: Mapping[str, ArrayLike] | None = None, **run_keys: ArrayLike | None) -> str:
        """Check the model, and say what it means, as `clockrace check` does."""
        return self._loaded.explain(_overrides(parameters, run_keys))

    def run(
        self,
        parameters: Mapping[str, ArrayLike] | None = None,
        *,
        output: FilePath | None = None,
        draws: Any = None,
        **options: Any,
    ) -> xr.Dataset:
        """Simulate, in memory or into the file `output`, which then backs the Dataset.

        The options are the keys of [run], such as replicates, seed and until, and threads, summary_only, log_events,
        keep_going, force, resume and checkpoint, as on the command line. `progress` is False, or a function of the
        replicates done and their total. `draws` is a file's name, a table of columns, or the Dataset of a fit.
        """
        result = _dataset(output, *self._run(self._with_draws(draws).run, parameters, output, **options))
        _result.warn_of_summaries(result.variables)
        return result

    def fit(
        self,
        parameters: Mapping[str, ArrayLike] | None = None,
        *,
        output: FilePath | None = None,
        maximum: bool = False,
        particles: int | None = None,
        chains: int = 16,
        iterations: int | None = None,
        **options: Any,
    ) -> xr.Dataset:
        """As `run`, but the replicates are drawn given the data, as by `clockrace fit`.

        A fit that has not converged gives a warning, and has 0 in "fit.converged".
        """
        sizes = _count("particles", particles), _count("chains", chains), _count("iterations", iterations)
        fit = functools.partial(self._loaded.fit, fit_options=_core.FitOptions(maximum, *sizes))
        result = _dataset(output, *self._run(fit, parameters, output, **options))
        _result.warn_of_summaries(result.variables)
        return result

    def arrays(
        self, parameters: Mapping[str, ArrayLike] | None = None, *, draws: Any = None, **options: Any
    ) -> dict[str, NDArray[Any]]:
        """As `run` in memory, but with plain NumPy arrays by name, which cost less to set up."""
        arrays, _, _ = self._run(self._with_draws(draws).run, parameters, None, **options)
        named = {_result.flat_name(path): values for path, (_, values) in arrays.items()}
        _result.warn_of_summaries(named)
        return named

    def start(
        self, parameters: Mapping[str, ArrayLike] | None = None, *, threads: int | None = None, **run_keys: Any
    ) -> Stepper:
        """Replicates at time 0, to advance in pieces. The keywords are the keys of [run], such as replicates."""
        return Stepper(*self._loaded.start(_overrides(parameters, run_keys), _threads(threads)))

    @overload
    def likelihood(self, events: None = None, **options: Any) -> _DataLikelihood: ...
    @overload
    def likelihood(self, events: FilePath | _text.Columns) -> Callable[..., xr.DataArray]: ...
    def likelihood(self, events: FilePath | _text.Columns = None, **options: Any) -> Callable[..., xr.DataArray]:
        """The log-likelihood as a function of parameters and run keys. It compiles nothing between calls.

        Without events it is that of the model's [data], by scenario, with the coordinate "se". The options, which each
        call may override, are particles, filters, threads and keep_going, as on the command line, and run keys.

        With events it is theirs, by scenario and path. They are a result file with a log, a CSV file, or that file's
        columns as a dict or DataFrame.
        """
        if events is None:
            return _DataLikelihood(self, **options)
        if options:
            raise _core.InputError(f"the likelihood of events takes no {', '.join(options)}")

        import xarray as xr

        if isinstance(events, xr.Dataset):
            raise _core.InputError("for the likelihood of a run's events, give the name of its result file")
        if isinstance(events, str | os.PathLike):
            return _LogLikelihood(self, os.path.abspath(events), is_file=True)
        return _LogLikelihood(self, _text.csv_text(events), is_file=False)

    def _with_draws(self, draws: Any) -> _core.LoadedModel:
        return self._loaded if draws is None else self.extend({"run": {"draws": draws}})._loaded

    def _run(
        self,
        study: Callable[..., _Ran],
        parameters: Mapping[str, ArrayLike] | None,
        output: FilePath | None,
        /,
        *,
        threads: int | None = None,
        summary_only: bool = False,
        log_events: bool = False,
        keep_going: bool = False,
        resume: bool = False,
        force: bool = False,
        checkpoint: float = 60,
        progress: bool | Callable[[int, int], object] = True,
        **run_keys: ArrayLike | None,
    ) -> _Ran:
        file = "" if output is None else os.path.abspath(output)
        options = _core.RunOptions(
            file, _threads(threads), summary_only, log_events, keep_going, resume, force, checkpoint
        )
        line = ProgressLine()
        report = line if progress is True else progress or None
        try:
            arrays, attributes, held = study(_overrides(parameters, run_keys), options, report, _warn)
        finally:
            line.clear()
        if failed := attributes["failed_replicates"]:
            _warn(
                f"{failed} of the replicates failed, as outcome.status marks. The first: {attributes['first_failure']}"
            )
            for path, (axes, values) in arrays.items():
                if _result.may_hold_failures(path, axes, values.dtype):
                    arrays[path] = axes, _result.with_missing(values)
        return arrays, attributes, held
