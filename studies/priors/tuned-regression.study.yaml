# The search whose winner is `tuned-regression`: about 40 minutes of one core.
name: tuned-regression
task: regression
prior: filtered
baseline: filtered
trials: 36
startup_trials: 14
early_stopping: 0.7

space:
  layout.nodes.max: {low: 6, high: 32, log: true}
  layout.factor_share: {low: 0.05, high: 0.4}
  layout.additive_share: {low: 0.1, high: 0.6}
  layout.ensemble_share: {low: 0.05, high: 0.35}
  layout.rule_share: {low: 0.05, high: 0.5}
  mechanism.families.linear: {low: 2, high: 16, log: true}
  observation.categorical_share.max: {low: 0.4, high: 1}
  observation.cardinality.max: {low: 6, high: 20, log: true}
  observation.missing_rate: {low: 0.03, high: 0.2}
  observation.missing_share: {low: 0.1, high: 0.4}
  observation.nuisance_share: {low: 0, high: 0.2}
  observation.skewed_share: {low: 0.1, high: 0.5}
  observation.rounded_share: {low: 0, high: 0.25}
  observation.zero_inflated_share: {low: 0, high: 0.15}
  observation.rare_share: {low: 0.05, high: 0.25}
  observation.unclipped_share: {low: 0.5, high: 1}
  task.group_share: {low: 0.02, high: 0.15}
  task.forest_share: {low: 0, high: 0.7}
  target.noise: {low: 0, high: 0.4}
  target.heavy_tail_share: {low: 0.05, high: 0.35}
  target.varying_noise_share: {low: 0.05, high: 0.4}
  target.count_share: {low: 0.02, high: 0.2}
  target.skewed_share: {low: 0.1, high: 0.5}
  target.zero_inflated_share: {low: 0.02, high: 0.2}
  target.rounded_share: {low: 0.02, high: 0.25}
  shift.covariate: {low: 0.1, high: 0.6}
  shift.share: {low: 0.03, high: 0.25}

training:
  cells: 3_000_000

suite:
  cells: 1_000_000

confirmation:
  finalists: 1
  seeds: 4
  cells: 4_000_000
