"""`rmg_cli.suggest`: choose rows to label."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from rmg_cli.errors import InputError
from rmg_cli.kernels import get_backend
from rmg_cli.labeling.fitting import Fits
from rmg_cli.labeling.predictor import Predictor
from rmg_cli.labeling.suggest import choose_rows
from rmg_cli.methods.ensemble.auto_ssl import AutoSSL
from rmg_cli.methods.labels import known_labels
from rmg_cli.methods.parameters import random_generator
from rmg_cli.tables.columns.encoder import TableEncoder


def suggest(X: Any, y: Any, n: int, *, random_state: Any = None) -> np.ndarray:
    """Choose the unlabelled rows that are most worth labelling next.

    With no labels, or one class, the rows are spread over the data. After that they are spread
    over the parts where `AutoSSL` is in doubt. Several small rounds are better than one large one.

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        Features. A DataFrame goes through `TableEncoder`; an array is used as it is.
    y : array-like of shape (n_samples,) or None
        Labels, with -1, None or NaN where there is none. None says that all are missing.
    n : int
        How many rows to choose.
    random_state : int, NumPy generator or None, default=None
        Seeds every random choice.

    Returns
    -------
    rows : ndarray of int
        Positions in X, the best first. There are fewer than `n` if fewer rows are unlabelled.

    References
    ----------
    .. [1] Yu, Bi and Tresp (2006). Active learning via transductive experimental design. ICML.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> from rmg_cli import suggest
    >>> X, truth = make_blobs(300, centers=4, cluster_std=0.3, random_state=0)
    >>> np.sort(truth[suggest(X, np.full(300, -1), 4, random_state=0)])
    array([0, 1, 2, 3])
    """
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or not 0 <= n <= 1000:
        raise InputError(f"n must be a whole number from 0 to 1,000, not {n!r}")
    if isinstance(X, pd.DataFrame):
        X = TableEncoder().fit_transform(X, y)
    X = check_array(X, accept_sparse="csr", dtype=[np.float32, np.float64])
    known, labels = known_labels(np.full(X.shape[0], -1) if y is None else y)
    if len(known) != X.shape[0]:
        raise InputError(f"X has {X.shape[0]} rows, but y has {len(known)}")
    rng, codes = random_generator(random_state), np.full(len(known), -1)
    codes[known] = np.unique(labels, return_inverse=True)[1]
    order = rng.permutation(len(codes))
    X, codes = X[order], codes[order]
    if codes.max() < 1:
        return order[choose_rows(X, codes, None, n, rng)]
    fitted = Fits(AutoSSL(random_state=rng), X).fit(codes)
    predictor = Predictor.of(fitted, X, codes, get_backend())

    def probabilities_of(rows: np.ndarray) -> np.ndarray:
        discount = predictor.novelty(X[rows]).discount
        return fitted.training_probabilities(X, rows) * discount[:, None]

    return order[choose_rows(X, codes, probabilities_of, n, rng)]
