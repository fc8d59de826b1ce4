"""Random Multi-Graphs (Zhang, Sun, Zhong and Dong 2017)."""

import math
import re
from dataclasses import dataclass
from typing import Any, ClassVar

from rmg_cli.kernels.backend import Array, Backend, Links
from rmg_cli.methods.anchor.base import AnchorVote
from rmg_cli.methods.docstrings import inherit_docs
from rmg_cli.methods.parameters import FRACTION, Constraint, count, one_of

_SQRT = re.compile(r"(?![0.]+sqrt)(\d*\.?\d+)?sqrt")
COLUMN_COUNT = (count() | FRACTION) | Constraint(
    "like 'sqrt' or '2sqrt'", lambda k_f: isinstance(k_f, str) and bool(_SQRT.fullmatch(k_f))
)


def column_count(k_f: str | float, d: int) -> int:
    """The number of columns that a count, a fraction or a multiple of √d means."""
    if isinstance(k_f, str):
        k_f = float(k_f.removesuffix("sqrt") or 1) * math.sqrt(d)
    elif FRACTION.allows(k_f):
        k_f = float(k_f) * d
    return min(max(int(k_f + 1e-9), 1), d)


@inherit_docs
@dataclass(kw_only=True, eq=False, repr=False)
class RMG(AnchorVote):
    """A vote among anchor graphs, each built on a random subset of the columns.

    Parameters
    ----------
    k_g : int
        The number of graphs.
    k_f : int, float or str
        The columns of each graph: a count, a fraction, or a multiple of √d such as "2sqrt".
    vote : {"soft", "hard"}
        "soft" averages the graphs' scores. With "hard", each graph names one class.

    References
    ----------
    .. [1] Zhang, Sun, Zhong and Dong (2017). Random Multi-Graphs: a semi-supervised learning
       framework for classification of high dimensional data. Image and Vision Computing 60.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from rmg_cli import RMG
    >>> X, y = load_digits(return_X_y=True)
    >>> y[180:] = -1
    >>> RMG(random_state=0).fit(X, y).transduction_[-3:]
    array([8, 9, 8])
    """

    k_g: int = 100
    k_f: str | float = "2sqrt"
    n_anchors: str | float = "auto"
    n_neighbors: int = 3
    gamma: float = 0.01
    vote: str = "soft"
    weights: str = "gaussian"
    kmeans_steps: int | str = "auto"
    tol: float = 0.03
    random_state: Any = None
    device: str = "cpu"
    n_jobs: int | None = None

    _constraints: ClassVar = {"k_g": count(), "k_f": COLUMN_COUNT, "vote": one_of("soft", "hard")}

    def _ensemble(self, n_columns: int) -> tuple[int, int]:
        return self.k_g, column_count(self.k_f, n_columns)

    @property
    def _is_soft(self) -> bool:
        return self.vote == "soft"

    def _vote(self, links: Links, anchor_scores: Array, scores: Array, backend: Backend) -> None:
        if self._is_soft:
            return super()._vote(links, anchor_scores, scores, backend)
        xp = backend.xp
        for graph in range(len(anchor_scores)):
            one, own = slice(graph, graph + 1), xp.zeros_like(scores)
            backend.add_row_scores(
                Links(links.indices[one], links.weights[one]), anchor_scores[one], own
            )
            # A graph abstains on the rows that it does not reach.
            scores[xp.arange(len(own)), own.argmax(axis=1)] += own.any(axis=1)
        return None
