"""A user's table as features and labels. Splits and folds share the features, unweighed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import clone

from rmg_cli.errors import InputError
from rmg_cli.tables.columns.encoder import TableEncoder, by_reason
from rmg_cli.tables.columns.numerals import find_decimal
from rmg_cli.tables.columns.selection import match_names, select_columns
from rmg_cli.tables.columns.types import ColumnType
from rmg_cli.tables.embeddings import EMBEDDINGS_COLUMN, require_both_embeddings, with_embeddings
from rmg_cli.tables.labels import LabelRules, Labels, parse_labels
from rmg_cli.tables.names import as_flag, listing
from rmg_cli.tables.options import FileOptions
from rmg_cli.tables.raw import RawTable, TextLayout, as_text

_MANY_LABELS = 100  # no real feature agrees with this many by chance


@dataclass(frozen=True)
class EncodedTable:
    X: np.ndarray
    labels: Labels
    encoder: TableEncoder
    decimal: str
    notes: list[str]
    cells: pa.Table | None  # with any embeddings; kept only for an experiment

    def describe(self) -> list[str]:
        columns, lines = self.encoder.columns_, []
        for kind in (kind for kind in ColumnType if kind != ColumnType.LEFT_OUT):
            if names := [column.name for column in columns if column.type == kind]:
                lines.append(f"Used {len(names):,} {kind}: {listing(names)}")
        lines += [f"Left out {listing(of, 50)}: {why}" for why, of in by_reason(columns).items()]
        lines.append(
            "To change how a column is used, name it in --numeric, --category, --text or --drop."
        )
        return lines + self.encoder.notes_ + self.notes


def encode_table(
    table: RawTable,
    options: FileOptions,
    *,
    scale: bool = True,
    for_experiment: bool = False,
    needs_classes: bool = True,
    device: str = "cpu",
    n_jobs: int | None = None,
) -> EncodedTable:
    names = table.cells.column_names
    if table.target is not None:
        options = options.model_copy(update={"target": names[table.target]})
    elif needs_classes:
        raise InputError(f"say with --target which column holds the labels: {listing(names)}")
    left_out, _, types = select_columns(names, options)
    not_numeric = {*left_out, *(i for i, kind in types.items() if kind != ColumnType.NUMERIC)}
    numeric = (i for i in range(len(names)) if i not in not_numeric)
    decimal = options.decimal or _decimal(table, numeric)
    labels = Labels(np.full(len(table.rows), -1), np.array([], str), [])
    if table.target is not None:
        labels = _labels(table, options, decimal, types.get(table.target))
    if needs_classes and len(labels.classes) < 2:
        found = f"only one class, {labels.classes.item()!r}" if len(labels.classes) else "no labels"
        raise InputError(
            f"column {options.target!r} has {found}; label rows of at least two classes. "
            "`rmg label` with --suggest 20 chooses rows to start with"
        )

    shared = options.model_dump(include=set(TableEncoder().get_params()))
    encoder = TableEncoder(**shared, scale=scale, weigh=False, device=device, n_jobs=n_jobs)
    encoder.set_params(decimal=decimal)
    if options.embeddings is not None:
        table = with_embeddings(table, options.embeddings)
        encoder.features = options.features and [*options.features, EMBEDDINGS_COLUMN]
    y = labels.codes
    X = encoder.fit_transform(table, y)
    notes = table.notes + labels.notes
    if copies := encoder.target_copies_:
        problem = f"One value for each class, which gives the target away: {listing(copies)}."
        drop, keep = (as_flag(option, ",".join(copies)) for option in ("--drop", "--category"))
        if for_experiment and (y >= 0).sum() >= _MANY_LABELS:
            raise InputError(
                f"{problem} If that is the target renamed, pass {drop}; if not, {keep}"
            )
        notes.append(f"{problem} If that is the target renamed, pass {drop}")
    return EncodedTable(X, labels, encoder, decimal, notes, table.cells if for_experiment else None)


def encode_new_rows(
    table: RawTable, options: FileOptions, earlier: EncodedTable, new_embeddings: Any = None
) -> tuple[np.ndarray, str, list[str]]:
    """The features of another table, its decimal mark, and warnings about its cells."""
    require_both_embeddings(options.embeddings, new_embeddings)
    if new_embeddings is not None:
        table = with_embeddings(table, new_embeddings, "--new-embeddings")
    numeric = [info.name for info in earlier.encoder.columns_ if info.type == ColumnType.NUMERIC]
    found = match_names(numeric, table.cells.column_names).values()
    # The same program most likely wrote both, if the cells cannot tell.
    decimal = options.decimal or _decimal(table, found, earlier.decimal)
    X, warnings = earlier.encoder.transform_with_warnings(table, decimal)
    return X, decimal, warnings


def _decimal(table: RawTable, columns: Iterable[int], usual: str | None = None) -> str:
    sep = table.layout.sep if isinstance(table.layout, TextLayout) else None
    return find_decimal([table.cells.column(i) for i in columns], sep, usual)


def blocks_of(encoder: TableEncoder) -> np.ndarray | None:
    """Each feature's block, or None if the table has neither text nor embeddings."""
    return encoder.blocks_ if encoder.blocks_.any() else None


def refitter(
    table: pa.Table, encoder: TableEncoder
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]:
    """A function that fits the encoder anew on some rows, and encodes all. It holds no label.

    The target and all else that was left out are blanked: with rows taken out of it, a row counter
    would pass for a measurement.
    """
    blank = pa.nulls(table.num_rows, pa.string())
    columns = [
        blank if info.type == ColumnType.LEFT_OUT else cells
        for info, cells in zip(encoder.columns_, table.columns, strict=True)
    ]
    return partial(_refit, pa.table(columns, table.column_names), clone(encoder))


def _refit(
    cells: pa.Table, encoder: TableEncoder, fit_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    return encoder.fit(cells.take(fit_rows)).transform(cells), blocks_of(encoder)


def _labels(table: RawTable, options: FileOptions, decimal: str, kind: ColumnType | None) -> Labels:
    target = table.cells.column(table.target)
    text = as_text(target).to_numpy()
    text[target.is_null(nan_is_null=True).to_numpy()] = None
    is_declared = pa.types.is_dictionary(target.type)
    unlabeled = options.unlabeled
    if unlabeled is None and is_declared and not target.null_count:
        unlabeled = [""]  # The file declares its classes, so one called "none" is no gap.
    # Where a format has types, 1.10 as text was meant as text.
    guess = None if table.layout else False
    rules = LabelRules(
        unlabeled=unlabeled,
        decimal=decimal,
        match_case=options.match_case,
        numeric=kind == ColumnType.NUMERIC if kind else guess,
        are_classes=kind == ColumnType.CATEGORY or is_declared,
    )
    return parse_labels(text, rules)
