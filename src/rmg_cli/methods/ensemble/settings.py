"""Every constant of AutoSSL and FusedRMG. To try others, subclass and replace `settings`."""

from dataclasses import dataclass, replace
from typing import Self

from rmg_cli.graphs.fusion import FusionSettings


@dataclass(frozen=True, kw_only=True)
class Settings(FusionSettings):
    """The fused graph's constants, and those of the other parts and of their blend."""

    # Keys of PARTS, in order
    parts: tuple[str, ...] = (
        "graph", "denoised graph", "kernel", "linear", "random trees", "greedy trees", "mixture",
    )  # fmt: skip
    wide_columns: float = 200  # with this many, X is half way from a table to wide data
    many_rows: int = 25_000  # see `for_rows`
    least_share: float = 0.4

    # The prior weights. The kernel model, the linear model and the mixture have 1.
    fair_cut: float = 0.2  # at this cut rate, against random labels, the graph is about one model
    forest_weight: float = 3.0  # on a table; it falls to 0 on wide data
    denoised_weight: float = 6.0

    # Cross-validation
    n_folds: int = 5
    max_rows: int = 12_000  # labelled ones in the sample
    max_unlabelled: int = 12_000
    enough_held_out: int = 1500  # once this many labels have been held out, no more folds are run
    max_fold_scores: int = 2**25  # nor are they once a model has this many: folds × rows × classes
    enough_when_nested: int = 400  # held-out labels, in a fit that only estimates the accuracy

    tolerance: float = 1e-4  # of the solver that carries labels across a graph

    # The denoised graph
    n_denoised_graphs: int = 10
    max_signal_axes: int = 32  # of each kind; X with fewer columns is not searched
    max_signal_columns: int = 2048  # nor is X with more than this
    max_signal_share: float = 0.3  # of the variance; with more, the plain graph sees it too

    # The forests
    n_trees: int = 80
    n_fold_trees: int = 20  # a fold only has to weigh the forest
    max_tree_rows: int = 1024

    # The kernel model
    kernel_ridge: float = 0.03
    max_centres: int = 1024
    relevance_rounds: int = 2
    relevance_probes: int = 256  # the labelled rows at which the function's slopes are measured
    relevance_outputs: int = 128  # of more classes, this many random mixtures are measured

    # The linear model and the mixture
    n_axes: int = 256
    many_columns: float = 20  # with this many, rows are brought half way to unit length
    linear_ridge: float = 0.03
    em_steps: tuple[int, int] = (
        2,
        6,
    )  # on a table, whose classes are far from Gaussian; on wide data
    shrinkage: float = 0.2  # of the mixture's covariance, beside the ratio of axes to rows
    max_log_odds: float = 8.0  # the mixture's odds against a class count up to this

    # The blend
    sharpness: float = 1.2  # the sum of the weights that is expected with two classes
    sharpness_power: float = 0.3  # it grows as this power of the number of classes
    sharpness_strength: float = 4.0  # the penalty on the squared log ratio to that sum
    prior_labels: float = 3.0  # the prior weights count for as much as this many labels
    fit_weights: bool = True  # or keep the prior's

    # The graph cut, for a known class prior
    cut_neighbours: int = 10
    plain_edge_weight: float = 0.3  # of the plain neighbour graph's edges, against the fused ones
    max_moved: float = 0.6  # times the graph's weight: the fraction of the rows that may move
    max_cut_scores: int = 15_000_000  # rows × classes; a cut holds about ten arrays of this size

    # The doubt that is mixed into the probabilities
    log_odds_of_noise: float = -1.0  # that the models know nothing, before the evidence
    evidence_weight: float = 0.5  # held-out rows are not independent: each trains the other folds
    doubted_labels: float = 2.0  # as in Laplace's rule of succession

    # The test of whether the labelled rows' class prior holds for the rest
    balancing: float | None = None  # from 0 to 1, in place of the test
    firmness: float = 0.5  # of balancing to a sample's proportions, on a table; 1 on wide data
    concentrations: tuple[float, ...] = (
        0.5,
        1,
        2,
        4,
        8,
        16,
        32,
        64,
        128,
    )  # of uneven to even classes
    fewest_to_balance: int = 20  # rows
    # Log odds that it holds, before the evidence. Equal counts suggest a quota for each class.
    log_odds_of_quota: float = -1.0
    log_odds_of_sample: float = 7.0
    many_classes: int = 8  # with one label each, more classes than this mostly gain by balancing
    cut_weight: float = 10.0  # of the evidence from the graph's cut
    departures: tuple[float, ...] = (0.1, 0.3, 1, 2)  # how far off the true prior may be

    def for_rows(self, n: int) -> Self:
        """AutoSSL's settings for n rows. On many, fewer graphs and a smaller sample do as well."""
        share = min(max(self.many_rows / n, self.least_share), 1)
        n_graphs, n_rows = (
            max(round(share * most), 1) for most in (self.n_graphs, self.max_unlabelled)
        )
        return replace(self, n_graphs=n_graphs, max_unlabelled=n_rows)

    def wideness(self, n_columns: int) -> float:
        """From 0 for a narrow table to 1 for wide data, such as images or gene expression."""
        return n_columns / (n_columns + self.wide_columns)
