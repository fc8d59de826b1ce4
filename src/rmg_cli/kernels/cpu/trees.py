"""Growing extremely randomised trees, and counting their votes.

A table is float32 (d, n), with one column of X to a line. A tree is a line of three arrays. Node k
sends a row to node `children[k]` if its value in column `columns[k]` is at most `thresholds[k]`,
and otherwise to the node after that one. A leaf has the child 0, and its class as its column.
"""
# ruff: noqa: NPY002 (a kernel cannot make a Generator, since it allocates nothing)

import numpy as np

from rmg_cli.kernels.cpu.jit import inline, kernel


@inline
def _random_below(limit: int) -> int:
    return int(np.random.random() * limit)


@inline
def _find_class_ends(labels: np.ndarray, rows: np.ndarray, class_ends: np.ndarray) -> int:
    """Write where each class ends in `rows`, which are sorted by class, and count the classes."""
    count = 0
    for i in range(1, len(rows)):
        class_ends[count] = i
        count += labels[rows[i]] != labels[rows[i - 1]]
    class_ends[count] = len(rows)
    return count + 1


@inline
def _purity(values: np.ndarray, class_ends: np.ndarray, threshold: np.float32) -> float:
    """The number of rows, less the Gini impurity of each side times its size."""
    start = n_left = left_squares = right_squares = 0
    for end in class_ends:
        left = 0
        for value in values[start:end]:
            left += value <= threshold
        n_left += left
        left_squares += left * left
        right_squares += (end - start - left) * (end - start - left)
        start = end
    return left_squares / n_left + right_squares / (start - n_left)


@inline
def _best_split(
    table: np.ndarray,
    rows: np.ndarray,
    class_ends: np.ndarray,
    n_columns: int,
    n_cuts: int,
    order: np.ndarray,
    values: np.ndarray,
) -> tuple[int, np.float32]:
    """The best of `n_cuts` random cuts in each of `n_columns` columns that vary among `rows`.

    The column is -1 if none varies. Columns are taken from a random place in `order`.
    """
    best, best_column, best_threshold, tried = 0.0, -1, np.float32(0), 0
    place = _random_below(len(order))
    for _ in range(len(order)):
        if best == len(rows) or tried == n_columns:
            break
        place = place + 1 if place + 1 < len(order) else 0
        line = table[order[place]]
        low = high = line[rows[0]]
        for i in range(len(rows)):
            values[i] = value = line[rows[i]]
            low, high = min(low, value), max(high, value)
        if low == high:
            continue
        tried += 1
        for _ in range(n_cuts):
            threshold = np.float32(low + np.random.random() * (high - low))
            threshold = threshold if threshold < high else low
            purity = _purity(values, class_ends, threshold)
            if purity > best:
                best, best_column, best_threshold = purity, order[place], threshold
    return best_column, best_threshold


@inline
def _split(
    line: np.ndarray,
    threshold: float,
    order: np.ndarray,
    spans: np.ndarray,
    node: int,
    child: int,
    spare: np.ndarray,
) -> None:
    """Divide the node's span of `order` between `child` and the next node. Rows stay in order."""
    start, end = spans[node, 0], spans[node, 1]
    rows, n_left, n_right = order[start:end], np.uint32(0), np.uint32(0)
    for row in rows:
        goes_left = line[row] <= threshold
        rows[n_left] = spare[n_right] = row
        n_left += np.uint32(goes_left)
        n_right += np.uint32(not goes_left)
    for i in range(n_right):
        rows[n_left + i] = spare[i]
    spans[child, 0], spans[child, 1] = start, start + n_left
    spans[child + 1, 0], spans[child + 1, 1] = start + n_left, end


@kernel
def grow_trees(
    table: np.ndarray,
    labels: np.ndarray,
    samples: np.ndarray,
    n_columns: int,
    n_cuts: int,
    seed: int,
    trees: tuple[np.ndarray, np.ndarray, np.ndarray],
    workspace: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Grow a tree to pure leaves on each line of `samples`: rows of the table, sorted by class.

    With m rows in a sample, `trees` have room for 2 m nodes. The workspace is every column's
    number, integers (2 m, 2) and (m,), and floats (m,).
    """
    np.random.seed(seed)  # Numba's generator belongs to this thread
    order, spans, spare, values = workspace
    for tree, sample in enumerate(samples):
        columns, thresholds, children = trees[0][tree], trees[1][tree], trees[2][tree]
        for i in range(len(order)):
            other = _random_below(i + 1)
            order[i], order[other] = order[other], order[i]
        spans[0, 0], spans[0, 1] = 0, len(sample)
        node, n_nodes = np.int64(0), np.int64(1)  # as literals, they compile `_split` twice
        while node < n_nodes:
            rows, column = sample[spans[node, 0] : spans[node, 1]], -1
            if labels[rows[0]] != labels[rows[-1]]:
                class_ends = spare[: _find_class_ends(labels, rows, spare)]
                column, thresholds[node] = _best_split(
                    table, rows, class_ends, n_columns, n_cuts, order, values
                )
            if column < 0:  # Equal rows of different classes take turns, over the trees.
                columns[node], children[node] = labels[rows[_random_below(len(rows))]], 0
            else:
                columns[node], children[node] = column, n_nodes
                _split(table[column], thresholds[node], sample, spans, node, n_nodes, spare)
                n_nodes += 2
            node += 1


@kernel
def count_votes(
    table: np.ndarray,
    trees: tuple[np.ndarray, np.ndarray, np.ndarray],
    votes: np.ndarray,
    workspace: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Add each tree's vote for each of the table's n rows to `votes` (c, n).

    The rows go down a tree together, which spares the processor a guess at every node. The
    workspace is every row's number, and integers (nodes, 2) and (n,).
    """
    order, spans, spare = workspace
    for tree in range(len(trees[0])):
        columns, thresholds, children = trees[0][tree], trees[1][tree], trees[2][tree]
        spans[0, 0], spans[0, 1] = 0, len(order)
        node, n_nodes = np.int64(0), np.int64(1)  # as literals, they compile `_split` twice
        while node < n_nodes:
            if children[node]:
                line = table[columns[node]]
                _split(line, thresholds[node], order, spans, node, n_nodes, spare)
                n_nodes += 2
            else:
                for row in order[spans[node, 0] : spans[node, 1]]:
                    votes[columns[node], row] += 1
            node += 1
