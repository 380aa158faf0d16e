# The version of this file's format.
format: 1

# Names the MLflow experiment and the default folder, runs/NAME.
name: standard

# Trials in all; 0 is the reference.
trials: 40

# Fixes the sampler and the training seeds.
seed: 0

# Models that each trial trains.
seeds: 2

# How φ is chosen: additive, tpe, gp, cmaes, qmc or random.
sampler: additive

# Trials that finish before the sampler stops drawing at random.
startup_trials: 10

# Priors for trials 1, 2, …: `tuned`, a prior's file, or {PATH: VALUE, …}.
starts: []

# Search the Pareto front of the four terms; no trial then stops early.
pareto: false

# The share of trials that stop after one seed; 0 is none.
early_stopping: 0.7

# Paths of φ: {low: A, high: B}, with log: true if wanted; {choices: [A, B]}; or a fixed value.
space:
  # Nodes in the graph, log-uniform.
  layout.nodes.min: 1
  # Nodes in the graph, log-uniform.
  layout.nodes.max: {low: 2.0, high: 32.0, log: true}
  # Added to every edge logit: higher is denser.
  layout.edge_bias: 2
  # Share of tasks whose class comes first, on a node of its own, and clusters the roots.
  layout.cluster_share: {low: 0.0, high: 0.7}
  # Share of the other tasks whose target is a noisy rule on the columns themselves.
  layout.rule_share: {low: 0.0, high: 0.9}
  # Linear maps.
  mechanism.families.linear: {low: 1.0, high: 8.0, log: true}
  # Mean scale of the noise added to each standardised node.
  mechanism.node_noise: {low: 0.0, high: 0.25}
  # Columns, uniform; constant ones are then dropped.
  observation.features.max: {low: 12.0, high: 32.0, log: true}
  # Categories in a categorical column, log-uniform.
  observation.cardinality.max: {low: 3.0, high: 9.0, log: true}
  # Share of cells that are missing.
  observation.missing_rate: {low: 0.0, high: 0.3}
  # Share of tasks that the missing rate applies to.
  observation.missing_share: 0.25
  # Share of numeric columns given a long tail.
  observation.skewed_share: {low: 0.0, high: 0.6}
  # Share of numeric columns rounded to a coarse grid.
  observation.rounded_share: {low: 0.0, high: 0.4}
  # Training rows, uniform.
  task.train_rows.max: {low: 160.0, high: 384.0, log: true}
  # Share of tasks made binary, whatever `classes` says.
  task.binary_share: {low: 0.0, high: 0.7}
  # Share of tasks whose test rows keep the class shares; the others split at random.
  task.stratified_share: {low: 0.0, high: 1.0}
  # Keep tasks whose leave-one-out neighbour Brier skill is at least this; 0 keeps all.
  task.min_skill: {low: 0.0, high: 0.25}
  # How strongly the features decide which rows are test rows.
  shift.covariate: {low: 0.0, high: 0.4}
  # Share of tasks with covariate, label and concept shift.
  shift.share: 0.2
  # Factor on nodes at the start.
  curriculum.start_nodes: {low: 0.25, high: 1.0}

# Generated tables, as [least, most].
sizes:
  # Training rows of a task.
  train_rows: [32, 224]
  # Test rows of a task.
  test_rows: [64, 64]
  # Columns of a task.
  features: [3, 24]

# The inner model.
model:
  # Rounds that build and refine the memory.
  rounds: 3
  # Width of a (test row, class) state.
  width: 32
  # Width of a (class, column) latent.
  latent_width: 32
  # Heads of attention between rows in a round.
  heads: 1
  # Learned values that training rows pass on.
  signals: 1
  # `package.module:function` that builds your own model in the sandwich's place.
  factory: null
  # Keyword arguments of the factory.
  options: {}

# The training of one model.
training:
  # The budget: table cells (rows × columns).
  cells: 6000000
  # Tasks in a step.
  batch_tasks: 24
  # Peak learning rate.
  learning_rate: 0.02
  # `auto` is CUDA where there is a GPU, else the CPU.
  device: auto
  # CPU threads; another count rounds sums differently.
  threads: 1

# The held-out episodes.
suite:
  # The families to score. By default, all that the tables allow.
  families: null
  # The user's own tables.
  tables: []
  # Use the shipped tables. By default, only when no tables are given.
  shipped: null
  # About how many cells the validation episodes hold, and the test episodes too.
  cells: 1500000
  # Training rows of an episode.
  context_rows: 128
  # Rows to predict in an episode.
  test_rows: 128
  # An episode of a wider table takes this many at random.
  max_columns: 100
  # The share of shipped validation episodes that predict another column.
  derived: 0.0
  # Fixes the splits and the stresses.
  seed: 0

# The weights in J.
objective:
  # Weight of the calibration error.
  lambda_cal: 0.5
  # Weight of instability over seeds and budgets.
  lambda_stab: 0.5
  # Weight of the regret on the worst quarter of families.
  lambda_worst: 0.25
  # Weights of families; one that is not named weighs 1.
  weights: {}
  # Ceilings that a winner must meet.
  guardrails:
    # Ceiling on the Cal term.
    max_cal: null
    # Ceiling on the share of steps whose gradient was clipped.
    max_clipped_share: null
    # Ceiling on the seconds that one seed takes.
    max_seconds: null

# After the last trial, the finalists face the reference.
confirmation:
  # Trials that are trained again; 0 leaves confirmation out.
  finalists: 2
  # Fresh models for each of them, and for the reference.
  seeds: 4
  # Score them on this many cells, not on suite.cells.
  cells: null
  # Train them on this many times the trials' budget.
  budget_scale: 4

# Shared servers; passwords are never saved.
stores:
  # A storage URL, as in postgresql://USER@HOST/DATABASE.
  optuna: null
  # A tracking server, as in http://HOST:5000.
  mlflow: null

# When a trial is given up.
limits:
  # A model that takes no step for this long is hung; its trial fails.
  stall_minutes: 30
  # A model that takes longer than this in all fails its trial.
  model_minutes: null
