# A prior that a search found for the sandwich: small dense graphs, and mostly rules and clusters.
layout: {nodes: [1, 6], edge_bias: 2, cluster_share: 0.46201111145206497, rule_share: 0.8569691837211847}
mechanism: {families: {linear: 3.9612036863455122}, node_noise: 0.14509596653985976}
observation:
  cardinality: [2, 5]
  missing_rate: 0.09597173009436193
  missing_share: 0.25
  skewed_share: 0.3084965074325466
  rounded_share: 0.14514015631080388
task: {binary_share: 0.23074984594456457, stratified_share: 0.6650851107115641, min_skill: 0.24292649743828854}
shift: {covariate: 0.1364038971473754, share: 0.2}
curriculum: {start_nodes: 0.39885806134856416}
