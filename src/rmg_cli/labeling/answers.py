"""What is said of each row, and the columns in which it is written."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from rmg_cli.labeling.novelty import Novelty
from rmg_cli.labeling.ranking import likeliest

_MOST_GUESSES = 3
_LEAST_GUESS = 0.05  # a probability below this is shown only for the likeliest class


@dataclass(frozen=True)
class Answers:
    given: np.ndarray  # each row's label, or -1
    # Of a labelled row, those found while its label was hidden. What they lack of 1 is the chance
    # of a class that has no label.
    probabilities: np.ndarray
    is_unfamiliar: np.ndarray
    label_doubt: np.ndarray
    is_suspect: np.ndarray

    @classmethod
    def predicted(
        cls, probabilities: np.ndarray, novelty: Novelty, given: np.ndarray | None = None
    ) -> Self:
        """`probabilities` are kept, and lowered in place."""
        n = len(probabilities)
        given = np.full(n, -1) if given is None else given
        probabilities *= np.where(given < 0, novelty.discount, 1)[:, None]
        is_unfamiliar = novelty.is_unfamiliar & (given < 0)
        return cls(given, probabilities, is_unfamiliar, np.zeros(n), np.zeros(n, bool))

    @classmethod
    def without_a_model(cls, given: np.ndarray) -> Self:
        """With fewer than two classes, only the given labels are known."""
        return cls.predicted(np.zeros((len(given), 1)), Novelty.none(len(given)), given)

    @property
    def classes(self) -> np.ndarray:
        """Each row's given or predicted class; -1 if it has neither."""
        best = np.where(self.probabilities.any(axis=1), self.probabilities.argmax(axis=1), -1)
        return np.where(self.given >= 0, self.given, best)

    @property
    def confidence(self) -> np.ndarray:
        of_label = np.where(self.is_suspect, 1 - self.label_doubt, 1)
        return np.where(self.given >= 0, of_label, self.probabilities.max(axis=1))

    def guesses(self, names: list[str]) -> list[str | None]:
        """The likeliest classes, as text. The first is always the row's class."""
        ranked, chances = likeliest(self.probabilities, _MOST_GUESSES)
        is_shown = (chances >= _LEAST_GUESS) | ((np.arange(ranked.shape[1]) == 0) & (chances > 0))
        is_shown &= ((self.given < 0) | self.is_suspect)[:, None] & (ranked != self.given[:, None])
        percents = np.where(is_shown, (100 * chances).round(), -1).astype(int)
        # Most rows repeat another's text, which is then built only once.
        keys = pd.DataFrame(np.c_[self.given, np.where(is_shown, ranked, 0), percents])
        positions = keys.groupby([*keys], sort=False).ngroup().to_numpy()
        distinct = keys.to_numpy()[np.unique(positions, return_index=True)[1]]
        texts, width = [], ranked.shape[1]
        for given, *rest in distinct.tolist():
            parts = [f"{names[given]} (given)"] if given >= 0 else []
            pairs = zip(rest[:width], rest[width:], strict=True)
            parts += [f"{names[code]} ({percent}%)" for code, percent in pairs if percent >= 0]
            texts.append(", ".join(parts) or None)
        return [texts[position] for position in positions.tolist()]

    def columns(self, cells: pa.Array, names: list[str], suggested: np.ndarray) -> list[pa.Array]:
        """One for each of `OUTPUT_SUFFIXES`. `cells` holds what to write for each class."""
        classes, review = self.classes, np.zeros(len(self.given), int)
        review[suggested] = 1 + np.arange(len(suggested))
        flags = np.where(self.is_suspect, "suspect label", "unfamiliar")
        return [
            cells.take(pa.array(classes, mask=classes < 0)),
            pa.array(self.confidence.round(4), mask=classes < 0),
            pa.array(self.guesses(names), pa.string()),
            pa.array(flags, mask=~(self.is_suspect | self.is_unfamiliar)),
            pa.array(review, mask=review == 0),
        ]
