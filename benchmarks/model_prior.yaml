# The prior of the model's benchmarks, chosen on the validation tables: small dense graphs,
# smooth mechanisms, and tasks that neighbours can learn.
layout: {nodes: [1, 4], edge_bias: 2, target_depth: -0.3}
mechanism:
  families: {linear: 4, nn: 2}
  monotone_share: 0.2
  node_noise: 0.2
observation:
  features: [3, 24]
  categorical_share: [0, 0.9]
  cardinality: [2, 6]
  missing_rate: 0.1
  missing_share: 0.1
  skewed_share: 0.15
  rounded_share: 0.1
task: {train_rows: 128, test_rows: 64, binary_share: 0.4, min_skill: 0.1}
