# Written by prior-search: prior, checksum 6540f051070511be
format: 1
layout:
  nodes: [2, 26]
  edge_bias: 0.0
  max_depth: null
  max_parents: null
  target_depth: 0.0
  connected_share: 1.0
  cluster_share: 0.26767745595636466
  factor_share: 0.24866863510796833
  additive_share: 0.3299038628319924
  ensemble_share: 0.15084818986233922
  rule_share: 0.2852612704189381
mechanism:
  families: {nn: 1.0, tree: 1.0, discretization: 1.0, gp: 1.0, linear: 8.71508333481748,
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
  categorical_share: [0.0, 0.62711765957176]
  cardinality: [2, 6]
  missing_rate: 0.07308109751702681
  missing_share: 0.15059382408285427
  missingness: {mcar: 1.0, mar: 0.0, mnar: 0.0}
  missing_strength: 1.0
  mar_drivers: 0.5
  nuisance_share: 0.0
  redundant_share: 0.0
  warped_share: 0.0
  skewed_share: 0.23309032074970626
  rounded_share: 0.13136388899125195
  zero_inflated_share: 0.04659100554072471
  count_share: 0.02000627047173895
  rating_share: 0.06087119985895513
  flag_share: 0.0
  rare_share: 0.0
task:
  kind: classification
  classes: [2, 10]
  binary_share: 0.20688931575817504
  ordinal_share: 0.0
  group_share: 0.0
  imbalance: 0.0
  stratified_share: 0.800394873314213
  bayes_error: 0.0
  label_noise: 0.0
  min_skill: 0.0
  forest_share: 0.9919114098359365
  tree_win_share: 0.0
  aimed_share: 0.0
  aimed_skill: [0.05, 0.6]
shift: {graph_scale: 0.0, mechanism_scale: 0.0, variance_scale: 0.0, covariate: 0.0,
  label: 0.0, concept: 0.0, share: 1.0}
curriculum:
  ramp: 0.9487986519511558
  start_rows: 0.6704862248776393
  start_features: 0.372755052851393
  start_nodes: 1.0
  start_classes: 1.0
  start_noise: 1.0
  start_skill: 0.0
  start: {}
