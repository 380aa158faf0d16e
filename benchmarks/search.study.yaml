# What search.py runs: wide ranges around `filtered`, as someone sets them who has no guess yet.
prior: filtered
baseline: filtered
model: {name: transformer}

space:
  layout.nodes.max: {low: 4, high: 48, log: true}
  layout.cluster_share: {low: 0, high: 0.8}
  layout.additive_share: {low: 0, high: 0.6}
  layout.rule_share: {low: 0, high: 1}
  mechanism.families.linear: {low: 0.1, high: 30, log: true}
  mechanism.node_noise: {low: 0, high: 1}
  observation.categorical_share.max: {low: 0.1, high: 1}
  observation.skewed_share: {low: 0, high: 0.8}
  task.binary_share: {low: 0, high: 0.8}
  task.stratified_share: {low: 0, high: 1}
  task.forest_share: {low: 0, high: 1}
  curriculum.start_features: {low: 0.25, high: 1}

training:
  cells: 500_000

suite:
  cells: 300_000

confirmation:
  finalists: 2
  seeds: 3
