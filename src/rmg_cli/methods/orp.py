"""Optimal reverse prediction (Xu, White and Schuurmans 2009)."""

import numpy as np

from rmg_cli.graphs.points import Frame, Matrix
from rmg_cli.kernels.backend import Backend
from rmg_cli.methods.inputs import require
from rmg_cli.methods.reverse.base import ReversePrediction
from rmg_cli.methods.reverse.label_step import LabelStep, LargestCode
from rmg_cli.methods.reverse.solver import Iteration
from rmg_cli.methods.reverse.spaces import LinearSpace, Space


class ORP(ReversePrediction):
    """Predicts each row from its label by least squares, over the centres and the missing labels.

    Parameters
    ----------
    mu : the unlabelled rows' total weight, as a multiple of the labelled rows'.
    relaxed : label by the largest entry of a row's least-squares code, as in 2009, and not by
        its nearest centre. This rule depends on the origin, and can raise the objective.
    max_iter : a limit on the iterations.
    device : "cpu", "cuda" or "auto".
    n_jobs : threads; by default all that are allowed.
    """

    def __init__(
        self,
        *,
        mu: float = 0.1,
        relaxed: bool = False,
        max_iter: int = 100,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.mu = mu
        self.relaxed = relaxed
        self.max_iter = max_iter
        self.device = device
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        super().check_params()
        require(isinstance(self.relaxed, bool | np.bool_), "relaxed", self.relaxed, "True or False")

    def _space(self, X: Matrix, labels: np.ndarray, backend: Backend) -> Space:
        if not self.relaxed:
            return super()._space(X, labels, backend)
        return LinearSpace(X, Frame(None, Frame.of(X).scale), backend)

    def _label_step(self, X: Matrix, labels: np.ndarray, space: Space) -> LabelStep:
        if not self.relaxed:
            return super()._label_step(X, labels, space)
        return LargestCode(space, space.spread(), labels, len(self.classes_))

    def _keep(self, last: Iteration, label_step: LabelStep) -> None:
        super()._keep(last, label_step)
        if self.relaxed:
            self._temperature = 1 / 4  # a centre's code leads the others by 1
