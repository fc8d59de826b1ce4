"""`rmg_cli.label`: fill in a table's labels, say how far to trust them, and label new rows."""

import html
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rmg_cli.api.method import make_estimator
from rmg_cli.arrays.blocks import BlockWeights
from rmg_cli.errors import InputError
from rmg_cli.files import unescape_formula
from rmg_cli.labeling import summary
from rmg_cli.labeling.answers import Answers
from rmg_cli.labeling.corrections import refuse_edited_predictions
from rmg_cli.labeling.estimate import Accuracy
from rmg_cli.labeling.labeler import Labeler, fit_labeler
from rmg_cli.labeling.options import LabelOptions
from rmg_cli.labeling.sources import FrameSource, read_without_target, source_of
from rmg_cli.labeling.suggest import choose_rows
from rmg_cli.tables.columns.encoder import TableEncoder
from rmg_cli.tables.columns.selection import match_names
from rmg_cli.tables.columns.types import ColumnType, Reason
from rmg_cli.tables.embeddings import EMBEDDINGS_COLUMN
from rmg_cli.tables.encoded import EncodedTable, encode_new_rows, encode_table
from rmg_cli.tables.names import OUTPUT_SUFFIXES
from rmg_cli.tables.options import FileOptions
from rmg_cli.tables.raw import RawTable, as_text
from rmg_cli.tables.read.header import NoSuchTarget


class Listener:
    """Hears how a labelling proceeds. The commands print; this one only passes warnings on."""

    def step(self, what: str) -> None:
        pass

    def tell(self, lines: list[str]) -> None:
        pass

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=4)


@dataclass
class _Destination:
    """A table that is about to get its answers. Its own cells need no longer be kept."""

    source: FrameSource
    rows: np.ndarray  # what the user calls each row
    ids: pa.ChunkedArray | None  # a column that names the rows, if there is one
    texts: pa.ChunkedArray | None  # the start of each row's text, if it has one
    adds_target: bool = False

    def write(self, answers: Answers, model: "_Model", suggested: np.ndarray) -> list[str]:
        """Write the answers, and return what to say of them."""
        classes = model.encoded.labels.classes
        columns = answers.columns(
            model.cells, [*map(unescape_formula, classes.tolist())], suggested
        )
        self.source.write(columns + [pa.nulls(len(self.rows), pa.string())] * self.adds_target)
        names, texts = (
            [""] * len(suggested) if cells is None else cells.take(suggested).to_pylist()
            for cells in (self.ids, self.texts)
        )
        guesses = columns[2].take(suggested).to_pylist()
        lines = summary.what_was_predicted(answers, classes, self.rows)
        listed = summary.what_to_label_next([*self.rows[suggested]], names, guesses, texts)
        return lines + [""] * bool(listed) + listed


@dataclass
class _Model:
    """All that was learnt from the labelled table."""

    target: str
    encoded: EncodedTable
    cells: pa.Array  # what to write for each class
    options: LabelOptions
    file_options: FileOptions
    labeler: Labeler | None = None  # None with fewer than two classes

    def choose(
        self, X: np.ndarray, answers: Answers, known: np.ndarray | None = None
    ) -> np.ndarray:
        """The rows of X to label next. `known` holds the labelled rows of another table."""
        y = answers.given
        probabilities_of = answers.probabilities.__getitem__ if self.labeler else None
        if known is not None and self.options.suggest:
            X, y = np.r_[X, known], np.r_[y, np.zeros(len(known), int)]
        if self.options.suggest:
            blocks, codes = self.encoded.encoder.blocks_, self.encoded.labels.codes
            fitted = self.labeler and self.labeler.fitted
            X = (fitted.weights if fitted else BlockWeights.fit(X, blocks, codes)).apply(X)
        rng = np.random.default_rng(self.options.seed)
        return choose_rows(X, y, probabilities_of, self.options.suggest, rng)

    def destination(
        self, source: FrameSource, table: RawTable, decimal: str, adds_target: bool
    ) -> _Destination:
        names = [self.target + suffix for suffix in OUTPUT_SUFFIXES] + [self.target] * adds_target
        rows = source.plan(table, names, decimal)
        kinds = Reason.ID, Reason.ROW_COUNTER
        ids = [info.name for info in self.encoded.encoder.columns_ if info.reason in kinds]
        found = match_names(ids[:1], table.cells.column_names)
        cells = as_text(table.cells[found[0]]) if found else None
        return _Destination(source, rows, cells, self._text_starts(table), adds_target)

    def _text_starts(self, table: RawTable) -> pa.ChunkedArray | None:
        names = [own.name for own in self.encoded.encoder.columns_ if own.type == ColumnType.TEXT]
        found = sorted(match_names(names, table.cells.column_names).values())
        if not found or not self.options.suggest:
            return None
        texts = (as_text(table.cells[i]) for i in found)
        starts = (pc.utf8_slice_codeunits(own, 0, 2 * summary.TEXT_SHOWN) for own in texts)
        return pc.binary_join_element_wise(*starts, " ", null_handling="replace")


@dataclass(repr=False)
class LabelResult:
    """What `label` found. It prints, and shows in a notebook, as the command's summary.

    Attributes
    ----------
    table : DataFrame
        The table with the columns ``<target>_predicted``, ``_confidence``, ``_guesses``, ``_flag``
        and ``_review`` added. A frame keeps its index.
    accuracy : (estimate, low, high) or None
        The estimated accuracy of the filled-in labels with its 95% interval, from 0 to 1. It is
        None if there are too few labels.
    classes : DataFrame or None
        Each class's number of labels, and its estimated recall and precision.
    suggested : Index
        The rows to label next, the best first.
    label_doubt : Series
        For each labelled row, from 0 to 1, how strongly the other rows contradict its label.
    encoder : TableEncoder
        The fitted encoder, which shows how each column was used.
    """

    _model: _Model
    _destination: _Destination
    _answers: Answers
    _suggested: np.ndarray
    _lines: list[str] = field(default_factory=list)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._destination.source.frame()

    @property
    def accuracy(self) -> Accuracy | None:
        quality = self._model.labeler and self._model.labeler.quality
        return quality.accuracy if quality else None

    @property
    def classes(self) -> pd.DataFrame | None:
        labeler = self._model.labeler
        return summary.class_table(labeler, self._model.encoded.labels.classes) if labeler else None

    @property
    def suggested(self) -> pd.Index:
        return self.table.index[self._suggested]

    @property
    def label_doubt(self) -> pd.Series:
        doubt = pd.Series(self._answers.label_doubt, self.table.index, name="label_doubt")
        return doubt[self._answers.given >= 0]

    @property
    def encoder(self) -> TableEncoder:
        return self._model.encoded.encoder

    def predict(self, table: pd.DataFrame | str | Path, embeddings: Any = None) -> pd.DataFrame:
        """Label new rows. A row's answer does not depend on the other new rows.

        Parameters
        ----------
        table : DataFrame or path
            It needs the columns that were used, in any order. Its target, if any, is ignored.
        embeddings : array or path, default=None
            The new rows' embeddings, if `label` was given some.

        Returns
        -------
        labelled : DataFrame
            The new table with the same five columns added.
        """
        source = source_of(table, None, False)
        self.predict_into(source, Listener(), embeddings)
        return source.frame()

    def predict_into(self, source: FrameSource, listener: Listener, embeddings: Any = None) -> None:
        """`predict`, for the command, which writes a file and prints as it goes."""
        model, encoded = self._model, self._model.encoded
        if model.labeler is None:
            raise InputError("nothing can be predicted until rows of two classes have labels")
        listener.step(f"Reading {source.name}")
        used = [info.name for info in encoded.encoder.columns_ if info.type != ColumnType.LEFT_OUT]
        landmark = None if used[0] == EMBEDDINGS_COLUMN else used[0]
        with source.blamed():
            table = read_without_target(source, model.file_options, landmark)
            refuse_edited_predictions(table, model.target)
            X, decimal, notes = encode_new_rows(table, model.file_options, encoded, embeddings)
        destination = model.destination(source, table, decimal, adds_target=False)
        for note in notes:
            listener.warn(note)
        listener.step("Labelling the new rows")
        answers = model.labeler.answer(X)
        suggested = model.choose(X, answers, encoded.X[encoded.labels.codes >= 0])
        lines = destination.write(answers, model, suggested)
        listener.tell([f"Read {len(X):,} new rows", *table.notes, *source.notes, *lines])

    def __repr__(self) -> str:
        return "\n".join(self._lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def label(
    table: pd.DataFrame | str | Path,
    target: str,
    *,
    out: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> LabelResult:
    """Fill in a table's missing labels, as ``rmg label`` does and with the same answers.

    Parameters
    ----------
    table : DataFrame or path
        Numbers, text, categories and gaps. It is never changed.
    target : str
        The column of labels, which is blank or NaN where there is none.
    out : path, default=None
        Where to write the result, if `table` is a file.
    force : bool, default=False
        Replace `out` if it exists.
    **options
        The command's other options, with ``_`` for ``-``: ``suggest=10``, ``drop=["notes"]``,
        ``unlabeled=-1``, ``seed=1`` and so on. ``method`` may also be an estimator object,
        and ``embeddings`` an array.

    Returns
    -------
    result : LabelResult

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rmg_cli import label
    >>> wines = load_wine(as_frame=True).frame
    >>> wines.loc[wines.index % 5 > 0, "target"] = None
    >>> result = label(wines, target="target", suggest=3)
    >>> result.accuracy.estimate > 0.85, len(result.suggested)
    (True, 3)
    >>> result.predict(wines.iloc[[1, 171], :-1])["target_predicted"].tolist()
    [0.0, 2.0]
    """
    reading = {key: options.pop(key) for key in FileOptions.model_fields if key in options}
    file_options = FileOptions(target=target, **reading)
    source = source_of(table, out, force)
    return label_source(source, LabelOptions(**options), file_options, Listener())


def label_source(
    source: FrameSource,
    options: LabelOptions,
    file_options: FileOptions,
    listener: Listener,
    *,
    for_new_rows: bool = False,
) -> LabelResult:
    """`label`, for the commands. `for_new_rows` only fits, and writes nothing."""
    estimator = make_estimator(options)
    listener.step(f"Reading {source.name}")
    with source.blamed():
        table = _read(source, file_options, may_start=bool(options.suggest) and not for_new_rows)
        target = (
            file_options.target if table.target is None else table.cells.column_names[table.target]
        )
        target = (target or "").strip()
        refuse_edited_predictions(table, target)
        encoded = encode_table(
            table,
            file_options,
            needs_classes=for_new_rows or not options.suggest,
            device=options.device,
            n_jobs=options.jobs,
        )
        y = encoded.labels.codes
        if y.min() >= 0 and source.is_written and "" not in (file_options.unlabeled or []):
            raise InputError(
                "no target is blank, so there is nothing to fill in. If one of the labels means "
                "'no label', name it with --unlabeled. To check the labels, pass --unlabeled ''"
            )
    model = _Model(target, encoded, _class_cells(table, encoded), options, file_options)
    destination = model.destination(
        source, table, encoded.decimal, adds_target=table.target is None
    )
    del table  # For a large CSV, its text is most of the memory.
    pa.default_memory_pool().release_unused()
    lines = [*summary.what_was_read(encoded), *source.notes, ""]
    listener.tell(lines)

    answers = Answers.without_a_model(y)
    if len(encoded.labels.classes) > 1:
        model.labeler = fit_labeler(
            estimator, encoded.X, encoded.labels, options, listener.step, encoded.encoder.blocks_
        )
        answers = model.labeler.answers
        for message in model.labeler.warnings:
            listener.warn(message)
    found = summary.how_accurate(model.labeler, encoded.labels.classes)
    found += ["", *summary.what_was_chosen(model.labeler)] if model.labeler else []
    found += summary.what_was_not_used(model.labeler, encoded)
    suggested = np.empty(0, int)
    if not for_new_rows:
        if options.suggest:
            listener.step("Choosing rows to label")
        suggested = model.choose(encoded.X, answers)
        listener.step("Writing")
        found += destination.write(answers, model, suggested)
        if file_options.embeddings is not None and source.is_written:
            found.append("Filter the sheet, but do not sort it: --embeddings needs this row order.")
    listener.tell(found)
    return LabelResult(model, destination, answers, suggested, lines + found)


def _read(source: FrameSource, options: FileOptions, may_start: bool) -> RawTable:
    """With `may_start`, a table without the target is one that has no labels yet."""
    try:
        return source.read(options)
    except NoSuchTarget as error:
        if not may_start or error.is_misspelt:
            raise
    table = read_without_target(source, options, None)
    table.notes.append(
        f"There is no column {options.target!r}, so an empty one is added at the end."
    )
    return table


def _class_cells(table: RawTable, encoded: EncodedTable) -> pa.Array:
    """What to write for each class: a target of numbers or booleans is predicted as such."""
    codes, classes, _ = encoded.labels
    found, firsts = np.unique(codes, return_index=True)
    typed = table.typed_targets(firsts[found >= 0]) if len(classes) else None
    return pa.array(classes.tolist(), pa.string()) if typed is None else typed
