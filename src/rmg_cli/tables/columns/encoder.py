"""From a table to a matrix: choose the columns, then impute, scale and encode them."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rmg_cli.arrays.blocks import BlockWeights
from rmg_cli.errors import InputError
from rmg_cli.methods.labels import known_labels
from rmg_cli.tables.columns.categories import CategoryEncoder
from rmg_cli.tables.columns.cells import Column, columns_of
from rmg_cli.tables.columns.inference import Parsed
from rmg_cli.tables.columns.leaks import filled_only_where_labeled, gives_class_away
from rmg_cli.tables.columns.numerals import NumberFormat, find_decimal, numbers_among
from rmg_cli.tables.columns.numeric import NumericEncoder, describe_gaps
from rmg_cli.tables.columns.reading import for_each_column, read_columns
from rmg_cli.tables.columns.selection import Names, match_names, select_columns
from rmg_cli.tables.columns.sentence_model import SentenceModel
from rmg_cli.tables.columns.text import TextEncoder
from rmg_cli.tables.columns.types import ColumnInfo, ColumnType, Reason
from rmg_cli.tables.columns.vectors import VectorEncoder
from rmg_cli.tables.labels import spell
from rmg_cli.tables.limits import MAX_CELLS, check_limit
from rmg_cli.tables.names import listing, shown

_Encoder = NumericEncoder | CategoryEncoder | TextEncoder | VectorEncoder
_BLOCK_TYPES = ColumnType.TEXT, ColumnType.EMBEDDING
_GROUP_WIDTH = 16  # features that are stored together, to fill a line of the processor's cache


@dataclass(kw_only=True, eq=False, repr=False)
class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, text and gaps into features, as ``rmg label`` does.

    Numbers get the median in their gaps, and are scaled. A category column gets one 0/1 feature
    for each of its 50 commonest values; a value that `fit` did not see gets zeros. Free text
    becomes the leading components of its TF-IDF matrix, and a column of lists of numbers is kept
    as it is. Ids, names, row counters and dates are left out.

    Parameters
    ----------
    target : str, default=None
        The name of the column of labels, which is left out if the table has it.
    drop : str or list of str, default=None
        More columns to leave out. ``*`` is a wildcard.
    features : str or list of str, default=None
        Use only these columns. One that is named without a wildcard is always used.
    numeric, category, text : str or list of str, default=None
        Give these columns this type, in place of the guess. As numbers, ISO dates count days.
    embed : str, default=None
        A sentence model for the text: a name on the Hugging Face Hub, or a folder. It needs the
        extra ``embed``.
    missing : str, float or list of them, default=None
        More values that are gaps. Customary codes such as -9999 are found without it, unless it
        includes ``""``.
    match_case : bool, default=None
        Whether ``Aa`` and ``aa`` are two categories. By default each column's values decide.
    decimal : {".", ","}, default=None
        The decimal mark of numbers that are stored as text. By default the cells decide.
    scale : bool, default=True
        Centre each numeric column on its median, divide it by a robust estimate of its standard
        deviation, and clip it to ±4.
    weigh : bool, default=True
        Weigh each text, each embedding, and the other columns together, by how well they explain
        the labels given to `fit`. Nothing else makes a feature depend on any row's class.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the sentence model runs.
    n_jobs : int, default=None
        Its threads. By default it uses all cores.

    Attributes
    ----------
    columns_ : list of ColumnInfo
        Each column's ``name``, ``type`` and ``reason``. `describe` shows them as a table.
    blocks_ : ndarray of int
        For each feature before weighing, 0 if it comes from numbers or categories. The features
        of each text and each embedding have a number of their own.
    notes_ : list of str
        What a user should know of how the cells were read.
    target_copies_ : list of str
        Columns that are used, and have one value for each class: perhaps the target renamed.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names.

    Examples
    --------
    >>> import pandas as pd
    >>> from rmg_cli import TableEncoder
    >>> frame = pd.DataFrame({
    ...     "id": [1, 2, 3, 4, 5],
    ...     "mass": ["20 g", "26 g", None, "31 g", "24 g"],
    ...     "habitat": ["wood", "town", "Wood", "town", "wood"],
    ... })
    >>> encoder = TableEncoder(scale=False).fit(frame)
    >>> encoder.describe()
          name      type             reason
    0       id  left out      a row counter
    1     mass   numeric            numbers
    2  habitat  category  text that repeats
    >>> encoder.transform(pd.DataFrame({"habitat": ["town", "marsh"], "mass": ["22 g", None]}))
    array([[22.,  0.,  1.],
           [24.,  0.,  0.]])
    """

    target: str | None = None
    drop: Names = None
    features: Names = None
    numeric: Names = None
    category: Names = None
    text: Names = None
    embed: str | None = None
    missing: Any = None
    match_case: bool | None = None
    decimal: str | None = None
    scale: bool = True
    weigh: bool = True
    device: str = "cpu"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's type, and learn its scale or its categories.

        Parameters
        ----------
        X : DataFrame, Arrow table or array of shape (n_samples, n_columns)
            The table.
        y : array-like of shape (n_samples,), default=None
            Labels, with -1, None or NaN where there is none. A column that is filled in only
            for the labelled rows is left out.

        Returns
        -------
        self : TableEncoder
        """
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Do `fit` and `transform`, reading each cell only once."""
        columns = columns_of(X)
        if not columns or not len(columns[0].rows):
            raise InputError("the table must have rows and columns")
        codes = _class_codes(y, len(columns[0].rows))
        features = self._encode(self._fit(columns, codes))
        self._weights = BlockWeights.fit(features, self.blocks_ if self.weigh else None, codes)
        self.notes_ += describe_unused(self.unused_columns(self._weights))
        return self._weights.apply(features)

    def transform(self, X: Any) -> np.ndarray:
        """Encode new rows. A row's features do not depend on the other rows.

        Parameters
        ----------
        X : DataFrame, Arrow table or array
            Columns are found by name, in any order. Those that were left out may be absent.

        Returns
        -------
        features : ndarray of shape (n_samples, n_features)
        """
        check_is_fitted(self, "columns_")
        features, messages = self.transform_with_warnings(X, self._decimal)
        for message in messages:
            warnings.warn(message, stacklevel=3)
        return features

    def transform_with_warnings(self, X: Any, decimal: str) -> tuple[np.ndarray, list[str]]:
        """`transform` for a table with its own decimal mark. The warnings are returned."""
        columns = columns_of(X)
        found = match_names(self.feature_names_in_.tolist(), [column.name for column in columns])
        if absent := [self.columns_[i].name for i in self._encoders if i not in found]:
            raise InputError(f"these columns are needed, and are missing: {listing(absent)}")
        used = {i: columns[found[i]].without(self._missing()) for i in self._encoders}
        parsed = for_each_column(
            lambda i: self._encoders[i].parse(used[i], decimal), used, len(columns[0].rows)
        )
        messages = [f"Column {shown(used[i].name)}: {why}" for i, (_, why) in parsed.items() if why]
        features = self._encode({i: values for i, (values, _) in parsed.items()})
        return self._weights.apply(features), messages

    def describe(self) -> pd.DataFrame:
        """A table of each column's name, its type, and the reason for that type."""
        check_is_fitted(self, "columns_")
        return pd.DataFrame([map(str, info) for info in self.columns_], columns=ColumnInfo._fields)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The features' names: a numeric column's own, ``column=value``, or ``column[0]``."""
        check_is_fitted(self, "columns_")
        names = (own.feature_names(self.columns_[i].name) for i, own in self._encoders.items())
        return np.array([name for some in names for name in some], object)[self._weights.kept]

    def unused_columns(self, weights: BlockWeights) -> list[str]:
        """The columns whose features get no weight."""
        columns = np.repeat([*self._encoders], _widths(self._encoders))
        return [self.columns_[i].name for i in np.setdiff1d(columns, columns[weights.kept])]

    def _fit(self, columns: list[Column], codes: np.ndarray) -> dict[int, np.ndarray]:
        """Fit, and return the parsed values of the columns that are used."""
        names = [column.name for column in columns]
        left_out, required, types = select_columns(names, self)
        missing = self._missing()
        wanted = {i: c.without(missing) for i, c in enumerate(columns) if i not in left_out}
        self._decimal = decimal = self.decimal or find_decimal(
            [column.cells for column in wanted.values()]
        )
        parsed, notes = read_columns(
            wanted,
            types,
            NumberFormat(decimal, missing=numbers_among(missing)),
            guess_markers="" not in missing,
            match_case=self.match_case,
        )
        is_labeled = codes >= 0
        for i, column in parsed.items():
            is_blank = column.objection in (Reason.EMPTY, Reason.CONSTANT)
            if not is_blank and filled_only_where_labeled(column, is_labeled):
                column.objection = Reason.ONLY_WHERE_LABELED
            if column.objection and (is_blank or i not in required):
                left_out[i] = column.objection
            elif column.objection:
                _refuse_unrepeated(names[i], column)
                column.reason = column.reason if i in types else Reason.NAMED_BY_FEATURES

        used = {i: column for i, column in parsed.items() if i not in left_out}
        infos = [
            ColumnInfo(name.strip() or f"column {i + 1}", *_verdict(used.get(i), left_out.get(i)))
            for i, name in enumerate(names)
        ]
        if not used:
            reasons = by_reason(infos)
            why = "".join(f"; {listing(of)}: {why}" for why, of in reasons.items())
            can_help = any(
                c.type == ColumnType.NUMERIC and c.objection != Reason.CONSTANT
                for c in parsed.values()
            )
            advice = ". To use a column of numbers anyway, name it in --numeric" * can_help
            if Reason.SELDOM_REPEATS in reasons:
                advice += ". To use a column of words, name it in --text"
            raise InputError(f"no column is left to learn from{why}{advice}")
        self._encoders = self._fit_encoders(used, len(codes))
        is_block = np.array([c.type in _BLOCK_TYPES for c in used.values()])
        self.blocks_ = np.repeat(np.cumsum(is_block) * is_block, _widths(self._encoders))
        self.columns_, self.notes_ = infos, notes + _notes(used)
        guessed = (i for i in used if i not in required)
        self.target_copies_ = [infos[i].name for i in guessed if gives_class_away(used[i], codes)]
        self.n_features_in_, self.feature_names_in_ = len(names), np.array(names, object)
        return {i: column.values for i, column in used.items()}

    def _fit_encoders(self, used: dict[int, Parsed], n_rows: int) -> dict[int, _Encoder]:
        def fit_one(i: int) -> Any:
            if isinstance(form := used[i].form, NumberFormat):
                return NumericEncoder.fit(used[i].values, form, self.scale)
            return form

        encoders = for_each_column(fit_one, [i for i in used if used[i].form], n_rows)
        texts = [i for i in used if i not in encoders]
        if self.embed and not texts:
            raise InputError("--embed needs a column of text, and none was found; set --text")
        model = SentenceModel.find(self.embed, self.device, self.n_jobs) if self.embed else None
        free = MAX_CELLS // n_rows - sum(_widths(encoders))
        for i in texts:
            encoders[i] = TextEncoder.fit(used[i].values, free // len(texts), model)
        return {i: encoders[i] for i in used}

    def _missing(self) -> list[str]:
        values = np.ravel(np.array([] if self.missing is None else self.missing, object))
        return [spell(value).strip() for value in values]

    def _encode(self, values: dict[int, np.ndarray]) -> np.ndarray:
        widths = _widths(self._encoders)
        n_rows = len(next(iter(values.values())))
        check_limit(n_rows * sum(widths), MAX_CELLS, "cells once encoded", "--drop some")
        features = np.empty((n_rows, sum(widths)), np.float32 if self.scale else np.float64)
        columns, edges = [*self._encoders], np.r_[0, np.cumsum(widths)]
        is_wide = np.array(widths) >= _GROUP_WIDTH
        firsts = np.flatnonzero(np.diff(edges[:-1] // _GROUP_WIDTH, prepend=-1) | is_wide).tolist()
        groups = dict(zip(firsts, [*firsts[1:], len(columns)], strict=True))

        def fill(first: int) -> None:
            encoded = [
                self._encoders[i].encode(values.pop(i)) for i in columns[first : groups[first]]
            ]
            rows = encoded[0] if is_wide[first] else np.vstack(encoded, dtype=features.dtype)
            features[:, edges[first] : edges[groups[first]]] = rows.T

        for_each_column(fill, groups, 0 if self.embed else n_rows)  # A model has its own threads.
        return features


def by_reason(columns: list[ColumnInfo]) -> dict[Reason, list[str]]:
    """The names of the columns that are left out, other than the target."""
    names: dict[Reason, list[str]] = defaultdict(list)
    for name, kind, reason in columns:
        if kind == ColumnType.LEFT_OUT and reason != Reason.TARGET:
            names[reason].append(name)
    return names


def describe_unused(names: list[str]) -> list[str]:
    note = f"Given no weight, for showing no relation to the labels so far: {listing(names)}"
    return [note] if names else []


def _widths(encoders: dict[int, _Encoder]) -> list[int]:
    return [len(encoder.feature_names("")) for encoder in encoders.values()]


def _verdict(column: Parsed | None, objection: Reason | None) -> tuple[ColumnType, Reason]:
    if column:
        return column.type, column.reason
    assert objection
    return ColumnType.LEFT_OUT, objection


def _notes(used: dict[int, Parsed]) -> list[str]:
    gaps = sum(
        np.count_nonzero(~c.is_filled) for c in used.values() if c.type == ColumnType.NUMERIC
    )
    return describe_gaps(int(gaps)) + [column.note for column in used.values() if column.note]


def _class_codes(y: Any, n_rows: int) -> np.ndarray:
    codes = np.full(n_rows, -1)
    if y is not None:
        known, labels = known_labels(y)
        if len(known) != n_rows:
            raise InputError(f"X has {n_rows} rows, but y has {len(known)}")
        codes[known] = pd.factorize(labels)[0]
    return codes


def _refuse_unrepeated(name: str, column: Parsed) -> None:
    if (
        column.type == ColumnType.CATEGORY
        and np.bincount(column.values[column.is_filled]).max() < 2
    ):
        raise InputError(
            f"column {shown(name)} cannot be used as categories, since none of its values repeats. "
            "If it holds numbers, or dates in the form 2024-12-31, name it in --numeric; if words, "
            "in --text"
        )
