# About ten times the work of quick.
trials: 100
startup_trials: 20

space:
  layout.nodes.min: {low: 1, high: 2}
  layout.nodes.max: {low: 2, high: 32, log: true}
  layout.edge_bias: {low: -1, high: 3}
  layout.target_depth: {low: -1, high: 1}
  layout.connected_share: {low: 0, high: 1}
  mechanism.families.tree: {low: 0.2, high: 5, log: true}
  mechanism.families.linear: {low: 0.2, high: 5, log: true}
  mechanism.tilt: {low: -2, high: 1}
  mechanism.monotone_share: {low: 0, high: 0.8}
  mechanism.importance: {low: 0, high: 1}
  mechanism.node_noise: {low: 0, high: 0.5}
  observation.categorical_share.max: {low: 0.2, high: 1}
  observation.missing_rate: {low: 0, high: 0.15}
  observation.nuisance_share: {low: 0, high: 0.4}
  observation.skewed_share: {low: 0, high: 0.6}
  task.binary_share: {low: 0, high: 0.8}
  task.imbalance: {low: -0.5, high: 0.5}
  task.label_noise: {low: 0, high: 0.1}
  task.min_skill: {low: 0, high: 0.25}
  shift.covariate: {low: 0, high: 0.5}
  shift.label: {low: 0, high: 0.5}
  curriculum.start_nodes: {low: 0.25, high: 1}

training:
  cells: 4_000_000

suite:
  cells: 1_500_000
