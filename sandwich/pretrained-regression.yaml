# The prior of the shipped regressor: mostly `tuned-regression`, on all the tables that users bring.
mixture:
  usual:
    prior: tuned-regression
    weight: 12
    sizes: {train_rows: [24, 256], test_rows: 64, features: [1, 26]}
  sums:  # as surveys and measurements have them: noisier, and more often a sum of effects
    prior: tuned-regression
    weight: 20
    sizes: {train_rows: [32, 224], test_rows: 64, features: [3, 24]}
    layout: {factor_share: 0.25, additive_share: 0.45, ensemble_share: 0.15, rule_share: 0.25}
    mechanism.families.linear: 10
    observation: {categorical_share: [0, 0.6], skewed_share: 0.2, rounded_share: 0.1, rare_share: 0.15}
    task: {forest_share: 0, min_skill: 0.03, group_share: 0.04}
    target: {noise: 0.12, skewed_share: 0.25, rounded_share: 0.12, count_share: 0.08}
  clean:
    prior: filtered
    weight: 2
    sizes: {train_rows: [64, 256], test_rows: 64, features: [1, 20]}
    task.kind: regression
  tiny:
    prior: tuned-regression
    weight: 3
    sizes: {train_rows: [5, 24], test_rows: 32, features: [1, 12]}
    task.forest_share: 0
  wide:
    prior: tuned-regression
    weight: 3
    sizes: {train_rows: [32, 200], test_rows: 64, features: [27, 100]}
  long:
    prior: tuned-regression
    weight: 1
    sizes: {train_rows: [300, 600], test_rows: 128, features: [2, 20]}
  faint:
    prior: tuned-regression
    weight: 2
    sizes: {train_rows: [24, 200], test_rows: 64, features: [1, 50]}
    task.bayes_error: 0.85
