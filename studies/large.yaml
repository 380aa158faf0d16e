# For a cluster: larger tables, a larger budget, and more of φ.
prior: filtered
baseline: filtered
trials: 1000
startup_trials: 100
seeds: 3
early_stopping: 0.5

space:
  layout.nodes.min: {low: 1, high: 4}
  layout.nodes.max: {low: 4, high: 48, log: true}
  layout.edge_bias: {low: -2, high: 4}
  layout.target_depth: {low: -1, high: 1}
  layout.connected_share: {low: 0, high: 1}
  layout.cluster_share: {low: 0, high: 0.8}
  layout.factor_share: {low: 0, high: 0.6}
  layout.additive_share: {low: 0, high: 0.6}
  layout.ensemble_share: {low: 0, high: 0.6}
  layout.rule_share: {low: 0, high: 1}
  mechanism.families:
    nn: {low: 0.1, high: 10, log: true}
    tree: {low: 0.1, high: 10, log: true}
    discretization: {low: 0.1, high: 10, log: true}
    gp: {low: 0.1, high: 10, log: true}
    linear: {low: 0.1, high: 30, log: true}
    quadratic: {low: 0.1, high: 10, log: true}
    em: {low: 0.1, high: 10, log: true}
    piecewise: {low: 0, high: 3}
  mechanism.monotone_share: {low: 0, high: 0.8}
  mechanism.threshold_share: {low: 0, high: 0.5}
  mechanism.importance: {low: 0, high: 1}
  mechanism.node_noise: {low: 0, high: 1}
  mechanism.noise_family: {choices: [gaussian, laplace, student_t, mixture]}
  observation.categorical_share.max: {low: 0.1, high: 1}
  observation.cardinality.max: {low: 3, high: 32, log: true}
  observation.missing_rate: {low: 0, high: 0.3}
  observation.missing_share: {low: 0.1, high: 1}
  observation.missingness.mar: {low: 0, high: 2}
  observation.missingness.mnar: {low: 0, high: 2}
  observation.nuisance_share: {low: 0, high: 0.5}
  observation.redundant_share: {low: 0, high: 0.5}
  observation.skewed_share: {low: 0, high: 0.8}
  observation.rounded_share: {low: 0, high: 0.8}
  observation.zero_inflated_share: {low: 0, high: 0.5}
  observation.count_share: {low: 0, high: 0.4}
  observation.rating_share: {low: 0, high: 0.4}
  observation.unclipped_share: {low: 0, high: 1}
  task.binary_share: {low: 0, high: 0.8}
  task.imbalance: {low: -0.8, high: 1}
  task.stratified_share: {low: 0, high: 1}
  task.bayes_error: {low: 0, high: 0.4}
  task.label_noise: {low: 0, high: 0.15}
  task.min_skill: {low: 0, high: 0.3}
  task.forest_share: {low: 0, high: 1}
  target.noise: {low: 0, high: 0.5}
  target.heavy_tail_share: {low: 0, high: 0.5}
  target.varying_noise_share: {low: 0, high: 0.5}
  target.count_share: {low: 0, high: 0.3}
  target.skewed_share: {low: 0, high: 0.6}
  target.zero_inflated_share: {low: 0, high: 0.3}
  target.rounded_share: {low: 0, high: 0.4}
  shift.covariate: {low: 0, high: 0.8}
  shift.label: {low: 0, high: 0.8}
  shift.concept: {low: 0, high: 0.3}
  shift.share: {low: 0.1, high: 1}
  curriculum.ramp: {low: 0.2, high: 1}
  curriculum.start_rows: {low: 0.25, high: 1}
  curriculum.start_features: {low: 0.25, high: 1}
  curriculum.start_nodes: {low: 0.1, high: 1}

sizes:
  train_rows: [48, 512]
  test_rows: [96, 96]
  features: [3, 48]

training:
  cells: 40_000_000

suite:
  cells: 6_000_000

confirmation:
  finalists: 5
  seeds: 10
