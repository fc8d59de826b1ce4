name: beyond
title: "Beyond the paper: accuracy with 10% of the labels"
datasets:
  [protein, segmentation, dermatology, waveform40, yaleb, 20news, usps, dbworld,
   glass, orl, coil20, isolet, allaml, prostate, tox171]
methods:
  - {name: sklearn.linear_model.LogisticRegression, label: Logistic, params: {max_iter: 1000}, semi_supervised: false}
  - {name: sklearn.ensemble.RandomForestClassifier, label: Forest, semi_supervised: false}
  - GFHF
  - Poisson
  - {name: RMG, params: {k_g: 100, k_f: 2sqrt, n_anchors: 0.1}}
  - FusedRMG
  - AutoSSL
labeled_fraction: 0.1
runs: 10
seed: 0
scale: minmax
tables: accuracy
