# The prior of the shipped checkpoint: that of the benchmarks, with more varied tables.
layout: {nodes: [1, 4], edge_bias: 2, target_depth: -0.3}
mechanism:
  families: {linear: 4, nn: 2}
  monotone_share: 0.2
  node_noise: 0.2
observation:
  features: [1, 28]
  categorical_share: [0, 0.9]
  cardinality: [2, 12]
  missing_rate: 0.12
  missing_share: 0.2
  missingness: {mcar: 2, mar: 1, mnar: 1}
  nuisance_share: 0.05
  skewed_share: 0.15
  rounded_share: 0.1
  zero_inflated_share: 0.05
task: {train_rows: [20, 256], test_rows: 64, binary_share: 0.4, min_skill: 0.08}
