# Priors that someone might really train on, for benchmarks/ranking.py. Each is a prior and
# changes to it. They were model-chosen, before any was trained.
reference: [reference, {}]
filtered: [reference, {layout.connected_share: 1, task.forest_share: 1}]
found: [tuned-v1, {}]
blend:
  - reference
  - {layout.connected_share: 1, task.forest_share: 1, layout.nodes: [2, 16],
     layout.cluster_share: 0.2, layout.rule_share: 0.3, task.binary_share: 0.4,
     task.stratified_share: 0, observation.categorical_share: [0, 0.6],
     observation.cardinality: [2, 5]}
small_graphs: [reference, {layout.nodes: [1, 6], layout.edge_bias: 2, task.min_skill: 0.1}]
clusters: [reference, {layout.nodes: [1, 8], layout.cluster_share: 0.7, task.min_skill: 0.05}]
rules: [reference, {layout.nodes: [2, 12], layout.rule_share: 0.8, task.binary_share: 0.3}]
trees: [reference, {layout.connected_share: 1, mechanism.families.tree: 8, task.min_skill: 0.05}]
linear:
  - reference
  - {layout.nodes: [2, 10], layout.connected_share: 1, mechanism.families.linear: 8,
     mechanism.monotone_share: 0.5, mechanism.node_noise: 0.2}
binary: [reference, {layout.connected_share: 1, task.binary_share: 0.7, task.stratified_share: 0.3}]
easy: [reference, {layout.nodes: [2, 12], layout.edge_bias: 2, task.min_skill: 0.3}]
messy:
  - reference
  - {layout.connected_share: 1, observation.missing_rate: 0.15, observation.missing_share: 0.4,
     observation.skewed_share: 0.4, observation.rounded_share: 0.4,
     observation.zero_inflated_share: 0.2, observation.nuisance_share: 0.2,
     observation.redundant_share: 0.2, task.min_skill: 0.05}
found_unfiltered: [tuned-v1, {task.min_skill: 0}]
found_noisy:
  - tuned-v1
  - {task.min_skill: 0.03, task.bayes_error: 0.3, task.label_noise: 0.1, task.binary_share: 0.5}
found_numeric: [tuned-v1, {observation.categorical_share: [0, 0.3], task.min_skill: 0.1}]
found_categories:
  - tuned-v1
  - {observation.categorical_share: [0.4, 1], observation.cardinality: [2, 24], task.min_skill: 0.1}
found_imbalanced:
  - tuned-v1
  - {task.imbalance: 0.8, task.binary_share: 0.5, task.stratified_share: 0, task.min_skill: 0.1}
found_shifted: [tuned-v1, {shift.covariate: 0.4, shift.label: 0.3, shift.share: 0.5}]
factors:
  - reference
  - {layout.nodes: [1, 3], layout.factor_share: 0.8, task.binary_share: 0.5, task.ordinal_share: 0.4,
     observation.count_share: 0.2, observation.rating_share: 0.2, task.stratified_share: 0}
scores:
  - reference
  - {layout.nodes: [1, 6], layout.additive_share: 0.4, layout.ensemble_share: 0.6,
     task.binary_share: 0.4, task.group_share: 0.2, task.aimed_share: 0.5}
tabicl-v1: [tabicl-v1, {}]
