"""What KORP, KOORP and LapRLS share: the kernel's parameters, and the switch to Nyström."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from rmg_cli.graphs.kernel_map import KernelMap, table_type
from rmg_cli.graphs.points import Matrix
from rmg_cli.graphs.rows import Rows, frame_for
from rmg_cli.kernels.backend import Array, Backend
from rmg_cli.methods.base import SemiSupervisedClassifier
from rmg_cli.methods.inputs import (
    UNLABELLED,
    is_count,
    is_number,
    random_generator,
    require,
    require_choice,
    require_count,
    require_positive,
)

_MOST_LANDMARKS, _FEWEST_LANDMARKS = 1000, 200
_TABLE_ENTRIES = 250_000_000  # a gigabyte


class KernelTable(NamedTuple):
    """The training rows' kernel values, on the device."""

    values: Array  # (n, m)
    own: Array  # (n,) κ(x, x)
    between: Array | None  # (m, m) among the landmarks; None if every row is one


class KernelMethod(SemiSupervisedClassifier):
    kernel: str
    gamma: float | None
    degree: int
    coef0: float
    n_landmarks: str | int | None
    random_state: Any
    choices_: dict[str, Any]

    _kernels: ClassVar[tuple[str, ...]] = ("rbf", "linear", "poly")
    _exact_rows: ClassVar[int]  # "auto" is exact up to this many rows
    _square_copies: ClassVar[int]  # how many n × n matrices the exact form holds

    def check_params(self) -> None:
        super().check_params()
        require_choice("kernel", self.kernel, self._kernels)
        if self.gamma is not None:
            require_positive("gamma", self.gamma)
        require_count("degree", self.degree)
        require(is_number(self.coef0) and self.coef0 >= 0, "coef0", self.coef0, "at least 0")
        count = self.n_landmarks
        valid = count is None or is_count(count) or (isinstance(count, str) and count == "auto")
        require(valid, "n_landmarks", count, "'auto', None or a whole number, at least 1")

    def _choose_landmarks(self, labels: np.ndarray, backend: Backend) -> np.ndarray | None:
        """The landmark rows, or None for the exact kernel. Refuses what memory cannot hold."""
        n = len(labels)
        count: Any = self.n_landmarks
        if count == "auto":
            affordable = np.clip(_TABLE_ENTRIES // n, _FEWEST_LANDMARKS, _MOST_LANDMARKS)
            count = None if n <= self._exact_rows else affordable
        self.choices_["n_landmarks"] = m = None if count is None else min(int(count), n)
        if m is None:
            n_bytes = 8 * self._square_copies * n * n
        else:
            n_bytes = table_type(n, m).itemsize * n * m + 8 * (self._square_copies + 4) * m * m
        what = f"a kernel matrix of {n:,} × {m or n:,}"
        backend.require_memory(n_bytes, what, "use n_landmarks='auto', or fewer landmarks")
        if m is None:
            return None
        # Labelled rows come first, since the solutions lie mostly in their span.
        order = random_generator(self.random_state).permutation(n)
        return np.sort(order[np.argsort(labels[order] == UNLABELLED, kind="stable")[:m]])

    def _fit_kernel(
        self, X: Matrix, chosen: np.ndarray | None, backend: Backend
    ) -> tuple[KernelMap, KernelTable]:
        polynomial = {"rbf": None, "linear": (1, 0.0), "poly": (self.degree, self.coef0)}
        rows = Rows(X, backend, frame_for(X))
        kernel = KernelMap.of(X, rows, chosen, self.gamma, polynomial[self.kernel])
        self.gamma_ = kernel.frame.scale * kernel.frame.scale
        between = None if chosen is None else kernel.table(Rows(X[chosen], backend))[0]
        return kernel, KernelTable(*kernel.table(rows), between)
