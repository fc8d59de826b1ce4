"""The transductive support vector machine (Joachims 1999; Sindhwani and Keerthi 2006)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rmg_cli.kernels.backend import Backend, Matrix
from rmg_cli.kernels.serial_blas import serial_blas
from rmg_cli.methods.docstrings import inherit_docs
from rmg_cli.methods.kernel.dual_svms import DualSvms
from rmg_cli.methods.kernel.kernel_map import reached
from rmg_cli.methods.kernel.margins import MarginMethod, by_class
from rmg_cli.methods.kernel.primal_svms import PrimalSvms
from rmg_cli.methods.kernel.switching import assign_labels, switch_labels
from rmg_cli.methods.labels import UNLABELLED
from rmg_cli.methods.parameters import CLOSED_UNIT, NON_NEGATIVE, POSITIVE, random_generator

_RISING = 2.0 ** np.arange(-10, 1)  # the fractions of the unlabelled rows' weight, in turn
_MAX_ROUNDS = 30  # of training and switching, at one weight
_MOST_GUESSES = 100_000
_SETTLED = 0.001  # the rounds end when at most this fraction of the guesses changes


@inherit_docs
@dataclass(kw_only=True, eq=False, repr=False)
class TSVM(MarginMethod):
    """An SVM that also chooses the missing labels, so that its border avoids dense regions.

    For each class against the rest, it lowers  ½ ‖f‖² + Σ C_i max(0, 1 − y_i f(x_i))²  by training
    and by switching pairs of guessed labels, while the guessed rows' weight rises. The result is a
    local minimum. The bias counts in ‖f‖².

    Parameters
    ----------
    C : float
        The weight of each labelled row.
    unlabeled_weight : float
        The final weight of all the unlabelled rows, divided by that of all the labelled ones. At 0
        this is a supervised SVM.
    balance : float
        Sets the classes' proportions among the guesses. At 1 they are those of the labelled rows,
        as in the papers. At 0 they are those that the supervised SVM predicts.
    tol : float
        Training ends when no row's output is further than this from its optimality condition
        or, with landmarks, when a step moves none by more than this.
    device : {"cpu", "cuda", "auto"}
        TSVM has no GPU version and always runs on the CPU. With "cuda" it warns of that.

    Attributes
    ----------
    guesses_ : ndarray of shape (n_samples,)
        The position in `classes_` of the label that each row had in the last training, or −1.
        With landmarks, a sample of at most 100,000 unlabelled rows is trained on.

    References
    ----------
    .. [1] Joachims (1999). Transductive inference for text classification using support vector
           machines. ICML.
    .. [2] Sindhwani and Keerthi (2006). Large scale semi-supervised linear SVMs. SIGIR.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from rmg_cli import TSVM
    >>> X, y = load_digits(return_X_y=True)
    >>> y[180:] = -1
    >>> TSVM().fit(X, y).transduction_[-3:]
    array([8, 9, 8])
    """

    C: float = 10.0
    unlabeled_weight: float = 1.0
    balance: float = 0.5
    tol: float = 0.01
    kernel: str = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    n_landmarks: str | int | None = "auto"
    random_state: Any = None
    device: str = "cpu"
    n_jobs: int | None = None

    supports_gpu = False
    _constraints: ClassVar = {
        "C": POSITIVE,
        "unlabeled_weight": NON_NEGATIVE,
        "balance": CLOSED_UNIT,
        "tol": POSITIVE,
    }
    _square_copies = 3

    @serial_blas()
    def _fit_scores(self, X: Matrix, labels: np.ndarray, backend: Backend) -> np.ndarray:
        self.choices_ = {}
        landmarks, rows = self._choose_landmarks(labels, backend), np.arange(len(labels))
        if landmarks is not None:
            rows = self._training_rows(labels, landmarks)
            landmarks = np.searchsorted(rows, landmarks)
        is_whole = len(rows) == len(labels)
        self._kernel_map, K = self._fit_kernel(X if is_whole else X[rows], landmarks, backend)
        trainer = DualSvms if landmarks is None else PrimalSvms
        svms = trainer(K, len(self.classes_), self.tol, backend)
        self.guesses_ = labels.copy()
        self.guesses_[rows] = self._train(svms, labels[rows])
        self._coefficients, self._biases = svms.coefficients, svms.biases
        return self._scores(svms.unbiased) if is_whole else self._predict_scores(X, backend)

    def _training_rows(self, labels: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """The unlabelled rows' total weight is fixed, so a large sample can stand for them all."""
        unlabelled = np.flatnonzero(labels == UNLABELLED)
        is_used = np.ones(len(labels), bool)
        if len(unlabelled) > _MOST_GUESSES:
            is_used[random_generator(self.random_state).permutation(unlabelled)[_MOST_GUESSES:]] = (
                False
            )
            is_used[landmarks] = True
        return np.flatnonzero(is_used)

    def _train(self, svms: DualSvms | PrimalSvms, labels: np.ndarray) -> np.ndarray:
        """Fill in `labels`, and leave `svms` trained on them."""
        known = labels != UNLABELLED
        costs = float(self.C) * known
        svms.train(labels, costs)
        # A row beyond the kernel's reach would be given whichever class had room.
        free = np.flatnonzero(~known & reached(svms.unbiased))
        if len(free) == 0 or self.unlabeled_weight == 0:
            return labels

        losses = _losses(svms, free)
        given = np.bincount(labels[known]) / known.sum()
        predicted = np.bincount(losses.argmin(axis=1), minlength=len(given)) / len(free)
        guesses = assign_labels(losses, self.balance * given + (1 - self.balance) * predicted)
        full_cost = self.unlabeled_weight * costs.sum() / len(free)
        for fraction in _RISING:
            costs[free] = fraction * full_cost
            for _ in range(_MAX_ROUNDS):
                labels[free] = guesses
                svms.train(labels, costs)
                if switch_labels(guesses, _losses(svms, free)) <= _SETTLED * len(free):
                    break
        return labels


def _losses(svms: DualSvms | PrimalSvms, rows: np.ndarray) -> np.ndarray:
    """The loss (n, c) of giving each row each class, less a constant for the row."""
    f = by_class(svms.unbiased[rows] + svms.biases)
    return np.maximum(1 - f, 0) ** 2 - np.maximum(1 + f, 0) ** 2
