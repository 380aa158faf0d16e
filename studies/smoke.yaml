# The whole loop in seconds, to check an install. Its scores mean nothing.
extends: quick
trials: 3
startup_trials: 2
early_stopping: 0

sizes:
  train_rows: [48, 48]
  test_rows: [16, 16]
  features: [3, 8]

training:
  cells: 20_000
  batch_tasks: 8

suite:
  families: [numeric, categorical, missing, label_shift]
  cells: 10_000
  context_rows: 48
  test_rows: 32

confirmation:
  seeds: 2
