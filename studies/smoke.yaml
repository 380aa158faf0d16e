# The whole loop in seconds, to check an install. Its scores mean nothing.
baseline: filtered
trials: 3
startup_trials: 2
early_stopping: 0

space:
  layout.nodes.max: {low: 2, high: 32, log: true}
  layout.edge_bias: {low: 0, high: 3}
  layout.cluster_share: {low: 0, high: 0.7}
  layout.rule_share: {low: 0, high: 0.9}
  mechanism.node_noise: {low: 0, high: 0.2}
  observation.skewed_share: {low: 0, high: 0.5}
  task.binary_share: {low: 0, high: 0.7}
  task.stratified_share: {low: 0, high: 1}
  task.min_skill: {low: 0, high: 0.2}
  shift.covariate: {low: 0, high: 0.2}
  curriculum.start_nodes: {low: 0.25, high: 1}

sizes:
  train_rows: [48, 48]
  test_rows: [16, 16]
  features: [3, 8]

training:
  cells: 20_000
  batch_tasks: 8

suite:
  families: [numeric, categorical, missing, label_shift]
  cells: 10_000
  context_rows: 48
  test_rows: 32

confirmation:
  finalists: 1
  seeds: 2
