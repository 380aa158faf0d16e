# Minutes on two cores: five changes to `filtered`, and a verdict on the best of them.
prior: filtered
baseline: filtered
trials: 16
startup_trials: 5
early_stopping: 0.9

space:
  layout.nodes.max: {low: 2, high: 6, log: true}
  layout.cluster_share: {low: 0, high: 0.6}
  layout.additive_share: {low: 0, high: 0.9}
  observation.skewed_share: {low: 0, high: 0.6}
  target.noise: {low: 0, high: 0.8}  # for regression, in place of the clusters
  curriculum.start_features: {low: 0.25, high: 1}

training:
  cells: 2_000_000

suite:
  cells: 800_000

confirmation:
  finalists: 1
  seeds: 4
