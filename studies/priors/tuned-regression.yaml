# Written by prior-search: prior, checksum 8e318180b635240a
format: 1
layout:
  nodes: [2, 18]
  edge_bias: 0.0
  max_depth: null
  max_parents: null
  target_depth: 0.0
  connected_share: 1.0
  cluster_share: 0.0
  factor_share: 0.3339209102373135
  additive_share: 0.1912172580259351
  ensemble_share: 0.2005904615957373
  rule_share: 0.050850874323381694
mechanism:
  families: {nn: 1.0, tree: 1.0, discretization: 1.0, gp: 1.0, linear: 5.716762513175551,
    quadratic: 1.0, em: 1.0, product: 1.0, piecewise: 0.0}
  tilt: 0.0
  interaction_order: null
  monotone_share: 0.0
  threshold_share: 0.0
  importance: 0.0
  node_noise: 0.0
  noise_family: gaussian
  noise_mixture: {gaussian: 1.0, laplace: 1.0, student_t: 1.0}
  mixture_scope: dataset
  noise_scale: 1.0
  student_df: 5.0
observation:
  categorical_share: [0.0, 0.8049700105632649]
  cardinality: [2, 14]
  missing_rate: 0.13761920755602053
  missing_share: 0.18647017963134954
  missingness: {mcar: 1.0, mar: 0.0, mnar: 0.0}
  missing_strength: 1.0
  mar_drivers: 0.5
  nuisance_share: 0.04672384954116815
  redundant_share: 0.0
  warped_share: 0.0
  skewed_share: 0.11860611310338498
  rounded_share: 0.03555064730333819
  zero_inflated_share: 0.09500590223014518
  count_share: 0.0
  rating_share: 0.0
  flag_share: 0.0
  rare_share: 0.09952205878728963
  unclipped_share: 0.5237646221276284
task:
  kind: regression
  classes: [2, 10]
  binary_share: 0.0
  ordinal_share: 0.0
  group_share: 0.06805322319897172
  imbalance: 0.0
  stratified_share: 1.0
  bayes_error: 0.0
  label_noise: 0.0
  min_skill: 0.0
  forest_share: 0.27150200718203094
  tree_win_share: 0.0
  aimed_share: 0.0
  aimed_skill: [0.05, 0.6]
target: {noise: 0.08165601582138406, heavy_tail_share: 0.16252471421658443, varying_noise_share: 0.22622413867048102,
  count_share: 0.042420764046107576, skewed_share: 0.3748427882933356, zero_inflated_share: 0.08547683062571718,
  rounded_share: 0.023314931134553157}
shift: {graph_scale: 0.0, mechanism_scale: 0.0, variance_scale: 0.0, covariate: 0.4256841742005417,
  label: 0.0, concept: 0.0, share: 0.03289697595805364}
curriculum:
  ramp: 0.5
  start_rows: 1.0
  start_features: 1.0
  start_nodes: 1.0
  start_classes: 1.0
  start_noise: 1.0
  start_skill: 0.0
  start: {}
