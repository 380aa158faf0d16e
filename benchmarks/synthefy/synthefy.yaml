# synthefy-tabular 0.2.3's generator, at its defaults.
factory: synthefy_prior:make_task
options:
  augment_v3: false
  probabilistic_labels: false
  tree_prior_prob: 0.0
  clean_lowdim_prob: 0.0
