# The same as `rmg sweep --param k_g`.
name: figure2
title: "Figure 2: the number of graphs"
datasets: [protein, yaleb, dbworld, glass]
methods:
  - name: RMG
    params: {k_g: 100, k_f: 2sqrt, n_anchors: 0.1, n_neighbors: 3, gamma: 0.01, weights: gaussian, vote: soft}
sweep: {k_g: [5, 10, 50, 100, 500]}
labeled_fraction: 0.1
runs: 10
seed: 0
scale: minmax
