name: table3
title: "Table 3: accuracy with 10% of the labels"
datasets: [protein, segmentation, dermatology, waveform40, yaleb, 20news, usps, dbworld]
methods:
  - {name: GFHF, params: {graph: knn, n_neighbors: 10}}
  - {name: LLGC, params: {graph: knn, n_neighbors: 10, alpha: 0.9}}
  - {name: AnchorGraphReg, params: {n_anchors: 0.1, n_neighbors: 3, gamma: 0.01, weights: gaussian}}
  - name: RMG
    params: {k_g: 100, k_f: 2sqrt, n_anchors: 0.1, n_neighbors: 3, gamma: 0.01, weights: gaussian, vote: soft}
labeled_fraction: 0.1
runs: 20
seed: 0
scale: minmax
tables: accuracy
