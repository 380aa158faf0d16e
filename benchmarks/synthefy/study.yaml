# Searches four options of synthefy-tabular's generator, against its defaults.
extends: quick
name: synthefy
prior: synthefy.yaml
baseline: synthefy.yaml
trials: 15
early_stopping: 0.7
confirmation: {finalists: 2, seeds: 4}
space:
  options.augment_v3: {choices: [false, true]}
  options.probabilistic_labels: {choices: [false, true]}
  options.tree_prior_prob: {low: 0.0, high: 0.6}
  options.clean_lowdim_prob: {low: 0.0, high: 0.6}
