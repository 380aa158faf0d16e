# Minutes on two cores. So few trials can steer only a few fields of φ.
trials: 16
startup_trials: 8

space:
  layout.nodes.max: {low: 2, high: 32, log: true}
  layout.edge_bias: {low: -1, high: 3}
  mechanism.families.linear: {low: 0.5, high: 8, log: true}
  mechanism.node_noise: {low: 0, high: 0.4}
  observation.categorical_share.max: {low: 0.2, high: 1}
  observation.skewed_share: {low: 0, high: 0.4}
  task.binary_share: {low: 0, high: 0.8}
  task.min_skill: {low: 0, high: 0.2}
  shift.covariate: {low: 0, high: 0.5}
  curriculum.start_nodes: {low: 0.25, high: 1}

training:
  cells: 2_500_000

suite:
  cells: 800_000
