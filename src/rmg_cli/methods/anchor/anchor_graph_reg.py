"""Anchor graph regularisation (Liu, He and Chang 2010)."""

from dataclasses import dataclass
from typing import Any

from rmg_cli.methods.anchor.base import AnchorVote
from rmg_cli.methods.docstrings import inherit_docs


@inherit_docs
@dataclass(kw_only=True, eq=False, repr=False)
class AnchorGraphReg(AnchorVote):
    """One anchor graph on all the columns.

    References
    ----------
    .. [1] Liu, He and Chang (2010). Large graph construction for scalable semi-supervised learning.
       ICML.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from rmg_cli import AnchorGraphReg
    >>> X, y = load_digits(return_X_y=True)
    >>> y[180:] = -1
    >>> AnchorGraphReg(random_state=0).fit(X, y).transduction_[-3:]
    array([8, 9, 8])
    """

    n_anchors: str | float = "auto"
    n_neighbors: int = 3
    gamma: float = 0.01
    weights: str = "gaussian"
    kmeans_steps: int | str = 10
    tol: float = 1e-6
    random_state: Any = None
    device: str = "cpu"
    n_jobs: int | None = None

    def _ensemble(self, n_columns: int) -> tuple[int, int]:
        return 1, n_columns
