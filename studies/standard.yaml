# For the transformer, in well under an hour on two cores. Every change to `filtered` is searched,
# within ranges that also suited a small TabICLv2.
prior: filtered
baseline: filtered
model: {name: transformer}
trials: 40
startup_trials: 12
early_stopping: 0.7

space:
  layout.nodes.max: {low: 16, high: 32, log: true}
  layout.cluster_share: {low: 0.18, high: 0.35}
  layout.factor_share: {low: 0.15, high: 0.3}
  layout.additive_share: {low: 0.2, high: 0.45}
  layout.ensemble_share: {low: 0.05, high: 0.2}
  layout.rule_share: {low: 0.15, high: 0.4}
  mechanism.families.linear: {low: 5, high: 16, log: true}
  observation.categorical_share.max: {low: 0.5, high: 0.85}
  observation.cardinality.max: {low: 4, high: 7, log: true}
  observation.missing_rate: {low: 0.03, high: 0.15}
  observation.missing_share: {low: 0.05, high: 0.25}
  observation.skewed_share: {low: 0.15, high: 0.35}
  observation.rounded_share: {low: 0.03, high: 0.2}
  observation.zero_inflated_share: {low: 0.02, high: 0.1}
  observation.count_share: {low: 0.02, high: 0.12}
  observation.rating_share: {low: 0.03, high: 0.18}
  task.binary_share: {low: 0.1, high: 0.3}
  task.stratified_share: {low: 0.7, high: 1}
  task.forest_share: {low: 0.75, high: 1}
  target.noise: {low: 0, high: 0.5}
  target.heavy_tail_share: {low: 0, high: 0.5}
  target.varying_noise_share: {low: 0, high: 0.5}
  target.count_share: {low: 0, high: 0.3}
  target.skewed_share: {low: 0, high: 0.6}
  target.zero_inflated_share: {low: 0, high: 0.3}
  target.rounded_share: {low: 0, high: 0.4}
  curriculum.ramp: {low: 0.75, high: 0.95}
  curriculum.start_rows: {low: 0.55, high: 0.8}
  curriculum.start_features: {low: 0.27, high: 0.4}

training:
  cells: 2_000_000

suite:
  cells: 800_000

confirmation:
  finalists: 2
  seeds: 4
  budget_scale: [1, 3]
