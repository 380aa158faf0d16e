# The prior of the shipped regressor: mostly `tuned-regression`, on all the tables that users bring.
mixture:
  usual:
    prior: tuned-regression
    weight: 25
    sizes: {train_rows: [24, 256], test_rows: 64, features: [1, 26]}
  clean:
    prior: filtered
    weight: 5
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
    weight: 3
    sizes: {train_rows: [24, 200], test_rows: 64, features: [1, 50]}
    task.bayes_error: 0.85
