# Minutes on two cores. So few trials can steer only a few fields of φ.
trials: 12
startup_trials: 6

space:
  layout.nodes.max: {low: 2, high: 32, log: true}
  layout.edge_bias: {low: -1, high: 3}
  mechanism.tilt: {low: -2, high: 1}
  mechanism.importance: {low: 0, high: 1}
  observation.categorical_share.max: {low: 0.2, high: 1}
  observation.missing_rate: {low: 0, high: 0.1}
  task.binary_share: {low: 0, high: 0.8}
  task.min_skill: {low: 0, high: 0.2}
  shift.covariate: {low: 0, high: 0.5}
  curriculum.start_nodes: {low: 0.25, high: 1}

training:
  cells: 2_500_000

suite:
  cells: 800_000
