# Minutes on two cores. So few trials can steer only a few fields of φ.
trials: 15
startup_trials: 6
early_stopping: 0.7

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

training:
  cells: 2_500_000

suite:
  cells: 800_000

confirmation:
  finalists: 1
  seeds: 4
