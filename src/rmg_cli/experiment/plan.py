"""From a config to the methods that will run: sweeps expanded, devices settled, all checked."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rmg_cli.errors import DeviceError, InputError
from rmg_cli.experiment.code import LOCAL, digest
from rmg_cli.experiment.data import check_source
from rmg_cli.experiment.estimators import Recipe, is_built_in, plain
from rmg_cli.experiment.machine import Machine, software
from rmg_cli.experiment.record import COLUMNS
from rmg_cli.experiment.schema import SWEPT_AMOUNTS, Config, MethodEntry, suggest
from rmg_cli.experiment.trial import Method
from rmg_cli.methods import METHODS


def column_for(param: str) -> str:
    """The record's column for a swept parameter."""
    return f"param_{param}" if param in COLUMNS and param not in SWEPT_AMOUNTS else param


def wants_gpu(config: Config) -> bool:
    return any((entry.device or config.device) != "cpu" for entry in config.methods)


def plan_methods(config: Config, machines: Sequence[Machine]) -> list[Method]:
    """Check every entry before any work. One without a swept parameter runs once, as a baseline."""
    for source in config.datasets:
        with _blaming(config, f"datasets.{source.name}"):
            check_source(source, config)
    require_sweepable(config, config.sweep)
    methods: list[Method] = []
    for entry, recipe in _recipes(config):
        device = _settle_device(entry, recipe, config, machines)
        with _blaming(config, f"methods.{entry.label}"):
            methods += _variants(entry, recipe, device, config, machines)
    return methods


def require_sweepable(config: Config, params: Iterable[str]) -> None:
    names = [name for _, recipe in _recipes(config) for name in recipe.names()]
    known = dict.fromkeys([*names, *SWEPT_AMOUNTS])
    for param in params:
        if param not in known:
            raise InputError(
                f"no method of {config.name} has a parameter {param}; {suggest(param, known)}"
            )


def _recipes(config: Config) -> Iterator[tuple[MethodEntry, Recipe]]:
    for entry in config.methods:
        with _blaming(config, f"methods.{entry.label}"):
            recipe = Recipe.parse(entry.name, entry.params, config.file.parent)
        yield entry, recipe


@contextmanager
def _blaming(config: Config, key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{config.file}: {key}: {error}") from error


def _settle_device(
    entry: MethodEntry, recipe: Recipe, config: Config, machines: Sequence[Machine]
) -> str | None:
    asked = entry.device or config.device
    if asked == "cpu":
        return "cpu"
    if obstacles := [machine.gpu_obstacle for machine in machines if not machine.gpu]:
        if asked == "cuda" and not entry.optional:
            raise DeviceError(obstacles[0])
        return None if asked == "cuda" else "cpu"
    if recipe.takes_device():
        return "cuda"
    if entry.device == "cuda":
        raise DeviceError(
            f"{config.file}: {entry.label} has no device parameter, so it cannot use cuda"
        )
    return "cpu"


def _variants(
    entry: MethodEntry,
    base: Recipe,
    device: str | None,
    config: Config,
    machines: Sequence[Machine],
) -> Iterator[Method]:
    if entry.semi_supervised is None and entry.name not in METHODS:
        raise InputError(
            "add semi_supervised: true if it reads -1 as an unlabelled row, "
            "or false to give it the labelled rows only"
        )
    semi_supervised = entry.semi_supervised is not False
    # Under the config's `device: cuda`, a user's method may stay on the CPU; its rows say so.
    lenient = device == "cuda" and entry.device != "cuda" and not is_built_in(base.code.load())
    gpu_libraries = sorted({m.gpu_library for m in machines}) if device == "cuda" else []
    codes = [recipe.code for recipe in base.family()]
    imports = {package: state for code in codes for package, state in code.imports().items()}
    sources = [imports, [code.text_digest() for code in codes]]
    # These join the recorded parameters, so that a report keeps unlike methods apart.
    marks: dict[str, Any] = {} if semi_supervised else {"semi_supervised": False}
    local = {package: state for package, state in imports.items() if state.startswith(LOCAL)}
    if local or any(code.text for code in codes):
        marks["source_digest"] = digest(local, sources[1])[:8]
    grid = {p: values for p, values in config.sweep.items() if p in base.names()}
    for values in itertools.product(*grid.values()):
        recipe, point = base, dict(zip(grid, values, strict=True))
        for param, value in point.items():
            recipe = recipe.with_param(param, value)
        pairwise = _is_pairwise(recipe.check()) or "precomputed" in recipe.resolved().values()
        settings = [semi_supervised, pairwise, device, lenient, gpu_libraries, software()]
        yield Method(
            label=entry.label,
            recipe=recipe,
            semi_supervised=semi_supervised,
            pairwise=pairwise,
            device=device,
            may_fall_back=lenient,
            swept={column_for(param): _as_text(value) for param, value in point.items()},
            params=json.dumps(recipe.resolved() | marks, sort_keys=True),
            imports=imports,
            key=digest(plain(recipe), sources, settings),
        )


def _is_pairwise(model: Any) -> bool:
    try:
        return model.__sklearn_tags__().input_tags.pairwise
    except AttributeError:
        return False


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value))
