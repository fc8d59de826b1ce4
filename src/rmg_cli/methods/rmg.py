"""Random Multi-Graphs (Zhang, Sun, Zhong and Dong 2017)."""

import math
import re
from typing import Any

from rmg_cli.kernels.backend import Array, Backend, Links
from rmg_cli.methods.anchor_vote import AnchorVote
from rmg_cli.methods.inputs import is_count, is_fraction, require, require_choice, require_count


def column_count(k_f: str | float, d: int) -> int:
    """The number of columns that a count, a fraction or a multiple of √d means."""
    if isinstance(k_f, str) and (match := re.fullmatch(r"(\d*\.?\d+)?sqrt", k_f)):
        count = float(match[1] or 1) * math.sqrt(d)
    else:
        count = int(k_f) if is_count(k_f) else float(k_f) * d if is_fraction(k_f) else 0
    require(count > 0, "k_f", k_f, "a count, a fraction up to 1.0, or like 'sqrt' or '2sqrt'")
    return min(max(int(count + 1e-9), 1), d)


class RMG(AnchorVote):
    """A vote among anchor graphs, each built on a random subset of the columns.

    Parameters
    ----------
    k_g : the number of graphs.
    k_f : columns for each graph: a count, a fraction, or a multiple of √d such as "2sqrt".
    n_anchors : anchors for each graph: a count, a fraction of the rows, or "auto", which is a
        tenth of the rows up to 2,000; under 1,000 rows it grows from a tenth to a half.
    n_neighbors : the anchors that each row is linked to.
    gamma : the weight of smoothness against the fit to the labels.
    vote : "soft" averages the graphs' scores; with "hard" each graph names one class.
    weights : "gaussian" kernel weights, or "lae" for Local Anchor Embedding.
    kmeans_steps : Lloyd steps that move the anchors from random rows.
    tol : the relative residual at which the solver stops.
    random_state : the seed of the columns and the anchors.
    device : "cpu", "cuda" or "auto".
    n_jobs : threads; by default all that are allowed.
    """

    def __init__(
        self,
        *,
        k_g: int = 100,
        k_f: str | float = "2sqrt",
        n_anchors: str | float = "auto",
        n_neighbors: int = 3,
        gamma: float = 0.01,
        vote: str = "soft",
        weights: str = "gaussian",
        kmeans_steps: int = 2,
        tol: float = 1e-4,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.k_g = k_g
        self.k_f = k_f
        self.n_anchors = n_anchors
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.vote = vote
        self.weights = weights
        self.kmeans_steps = kmeans_steps
        self.tol = tol
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        require_count("k_g", self.k_g)
        column_count(self.k_f, 1)
        require_choice("vote", self.vote, ("soft", "hard"))

    def _ensemble(self, n_columns: int) -> tuple[int, int]:
        return self.k_g, column_count(self.k_f, n_columns)

    def _vote(self, links: Links, anchor_scores: Array, scores: Array, backend: Backend) -> None:
        if self.vote == "soft":
            return super()._vote(links, anchor_scores, scores, backend)
        xp = backend.xp
        for graph in range(len(anchor_scores)):
            one, own = slice(graph, graph + 1), xp.zeros_like(scores)
            backend.spread(Links(links.indices[one], links.weights[one]), anchor_scores[one], own)
            # A graph abstains on the rows that it does not reach.
            scores[xp.arange(len(own)), own.argmax(axis=1)] += own.any(axis=1)
        return None
