name: table5
title: "Table 5: ORL faces with 10 to 40% of the labels"
datasets: orl
methods:
  - name: RMG
    params: {k_g: 100, k_f: 2sqrt, n_anchors: 0.1, n_neighbors: 3, gamma: 0.01, weights: gaussian, vote: soft}
labeled_fraction: [0.1, 0.2, 0.3, 0.4]
runs: 10
seed: 0
scale: minmax
tables: [accuracy, runtime]
