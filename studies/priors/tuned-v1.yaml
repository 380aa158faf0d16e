format: 1
layout:
  nodes: [1, 6]
  edge_bias: 2.0
  max_depth: null
  max_parents: null
  target_depth: 0.0
  connected_share: 0.0
  cluster_share: 0.46201111145206497
  rule_share: 0.8569691837211847
mechanism:
  families: {nn: 1.0, tree: 1.0, discretization: 1.0, gp: 1.0, linear: 3.9612036863455122,
    quadratic: 1.0, em: 1.0, product: 1.0, piecewise: 0.0}
  tilt: 0.0
  interaction_order: null
  monotone_share: 0.0
  threshold_share: 0.0
  importance: 0.0
  node_noise: 0.14509596653985976
  noise_family: gaussian
  noise_mixture: {gaussian: 1.0, laplace: 1.0, student_t: 1.0}
  mixture_scope: dataset
  noise_scale: 1.0
  student_df: 5.0
observation:
  features: [3, 12]
  categorical_share: [0.0, 1.0]
  cardinality: [2, 5]
  missing_rate: 0.09597173009436193
  missing_share: 0.25
  missingness: {mcar: 1.0, mar: 0.0, mnar: 0.0}
  missing_strength: 1.0
  mar_drivers: 0.5
  nuisance_share: 0.0
  redundant_share: 0.0
  warped_share: 0.0
  skewed_share: 0.3084965074325466
  rounded_share: 0.14514015631080388
  zero_inflated_share: 0.0
task:
  kind: classification
  train_rows: [32, 287]
  test_rows: [64, 64]
  classes: [2, 10]
  binary_share: 0.23074984594456457
  imbalance: 0.0
  stratified_share: 0.6650851107115641
  bayes_error: 0.0
  label_noise: 0.0
  min_skill: 0.24292649743828854
  forest_share: 0.0
shift: {graph_scale: 0.0, mechanism_scale: 0.0, variance_scale: 0.0, covariate: 0.1364038971473754,
  label: 0.0, concept: 0.0, share: 0.2}
curriculum: {ramp: 0.5, start_rows: 1.0, start_features: 1.0, start_nodes: 0.39885806134856416,
  start_classes: 1.0, start_noise: 1.0, start_skill: 0.0}
