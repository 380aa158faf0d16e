# Under an hour on a laptop, for the transformer. Every change from `filtered` is searched; the
# ranges were chosen on validation tables.
prior: filtered
baseline: filtered
model: {name: transformer}
trials: 48
startup_trials: 14
early_stopping: 0.7

space:
  layout.nodes.min: {low: 1, high: 2}
  layout.nodes.max: {low: 2, high: 6, log: true}
  layout.edge_bias: {low: 1.5, high: 3}
  layout.cluster_share: {low: 0.12, high: 0.4}
  layout.factor_share: {low: 0.05, high: 0.25}
  layout.additive_share: {low: 0.1, high: 0.35}
  layout.ensemble_share: {low: 0.02, high: 0.2}
  layout.rule_share: {low: 0.2, high: 0.5}
  mechanism.node_noise: {low: 0.03, high: 0.25}
  observation.categorical_share.max: {low: 0.4, high: 0.9}
  observation.cardinality.max: {low: 4, high: 9, log: true}
  observation.missing_rate: {low: 0.03, high: 0.15}
  observation.missing_share: {low: 0.1, high: 0.25}
  observation.nuisance_share: {low: 0, high: 0.15}
  observation.skewed_share: {low: 0.1, high: 0.35}
  observation.rounded_share: {low: 0, high: 0.2}
  observation.count_share: {low: 0, high: 0.12}
  observation.rating_share: {low: 0, high: 0.15}
  task.binary_share: {low: 0.15, high: 0.45}
  task.ordinal_share: {low: 0, high: 0.2}
  task.stratified_share: {low: 0, high: 0.2}
  task.forest_share: {low: 0, high: 0.1}
  task.min_skill: {low: 0.08, high: 0.22}
  curriculum.ramp: {low: 0.6, high: 1}
  curriculum.start_rows: {low: 0.45, high: 0.9}
  curriculum.start_features: {low: 0.2, high: 0.4}

training:
  cells: 3_000_000

suite:
  cells: 800_000

confirmation:
  finalists: 2
  seeds: 4
  budget_scale: [1, 2, 4]
