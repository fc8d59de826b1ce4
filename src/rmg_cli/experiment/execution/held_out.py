"""A data set's features, encoded and scaled without the rows that a split holds out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from rmg_cli.datasets.scaling import scale_plain_columns
from rmg_cli.experiment.execution.trial import Split

_KEPT_BYTES = 2**27  # of one table's encodings


@dataclass
class UnfittedFeatures:
    """What workers get in place of X under `test_fraction`. It holds no label."""

    source: Any  # the unscaled X, or a data set's `refit`
    scale: str
    is_pairwise: bool
    _last: tuple[bytes, Any] | None = None
    _kept: dict[bytes, Any] = field(default_factory=dict)

    def cached(self, split: Split) -> tuple[Any, np.ndarray | None]:
        if self._last is None or self._last[0] != split.held_out.tobytes():
            self._last = split.held_out.tobytes(), self.fit(split)
        return self._last[1]

    def fit(self, split: Split) -> tuple[Any, np.ndarray | None]:
        """Features for all rows and their blocks, with no statistic of the held-out rows."""
        rows = np.delete(np.arange(split.n_rows), split.held_out)
        X, blocks = self._encoded(rows) if callable(self.source) else (self.source, None)
        if self.is_pairwise and self.scale == "unit":  # a row's length would count their columns
            kept = np.isin(np.arange(X.shape[1]), rows).astype(X.dtype)
            X = X @ sparse.diags(kept) if sparse.issparse(X) else X * kept
        return scale_plain_columns(X, blocks, self.scale, rows), blocks

    def _encoded(self, rows: np.ndarray) -> tuple[Any, np.ndarray | None]:
        """A table is slow to encode, and is needed once for the trials' keys and again to run."""
        if (key := rows.tobytes()) in self._kept:
            return self._kept[key]
        X, blocks = self.source(rows)
        if not sparse.issparse(X) and (X.nbytes + len(key)) * (1 + len(self._kept)) <= _KEPT_BYTES:
            self._kept[key] = X, blocks
        return X, blocks
