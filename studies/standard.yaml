# Under an hour on a laptop. Fields that moved validation J little are fixed or left out.
baseline: filtered
trials: 40
startup_trials: 10
early_stopping: 0.7

space:
  layout.nodes.min: 1
  layout.nodes.max: {low: 2, high: 32, log: true}
  layout.edge_bias: 2
  layout.cluster_share: {low: 0, high: 0.7}
  layout.rule_share: {low: 0, high: 0.9}
  mechanism.families.linear: {low: 1, high: 8, log: true}
  mechanism.node_noise: {low: 0, high: 0.25}
  observation.features.max: {low: 12, high: 32, log: true}
  observation.cardinality.max: {low: 3, high: 9, log: true}
  observation.missing_rate: {low: 0, high: 0.3}
  observation.missing_share: 0.25
  observation.skewed_share: {low: 0, high: 0.6}
  observation.rounded_share: {low: 0, high: 0.4}
  task.train_rows.max: {low: 160, high: 384, log: true}
  task.binary_share: {low: 0, high: 0.7}
  task.stratified_share: {low: 0, high: 1}
  task.min_skill: {low: 0, high: 0.25}
  shift.covariate: {low: 0, high: 0.4}
  shift.share: 0.2
  curriculum.start_nodes: {low: 0.25, high: 1}

training:
  cells: 6_000_000

suite:
  cells: 1_500_000

confirmation:
  finalists: 2
  seeds: 4
  budget_scale: 4
