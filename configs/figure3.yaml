# The same as `rmg sweep --param k_f`.
name: figure3
title: "Figure 3: the number of columns in each graph"
datasets: [protein, yaleb, dbworld, glass]
methods:
  - name: RMG
    params: {k_g: 100, k_f: 2sqrt, n_anchors: 0.1, n_neighbors: 3, gamma: 0.01, weights: gaussian, vote: soft}
sweep: {k_f: [0.5sqrt, sqrt, 2sqrt]}
labeled_fraction: 0.1
runs: 10
seed: 0
scale: minmax
