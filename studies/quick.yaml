# Minutes on two cores. So few trials can steer only a few fields of φ, so the others are fixed
# near the values that did best on validation in the standard study.
baseline: filtered
trials: 15
startup_trials: 6
early_stopping: 0.7

space:
  layout.nodes.min: 1
  layout.nodes.max: {low: 2, high: 12, log: true}
  layout.edge_bias: 2
  layout.cluster_share: {low: 0, high: 0.7}
  layout.rule_share: {low: 0.2, high: 0.9}
  mechanism.families.linear: 3
  mechanism.node_noise: {low: 0, high: 0.25}
  observation.cardinality.max: 5
  observation.missing_rate: 0.15
  observation.missing_share: 0.25
  observation.skewed_share: {low: 0, high: 0.6}
  observation.rounded_share: 0.2
  task.binary_share: {low: 0, high: 0.7}
  task.stratified_share: 0.6
  task.min_skill: {low: 0.05, high: 0.25}
  shift.covariate: {low: 0, high: 0.4}
  shift.share: 0.2
  curriculum.start_nodes: {low: 0.25, high: 1}

training:
  cells: 2_500_000

suite:
  cells: 800_000

confirmation:
  finalists: 2
  seeds: 4
