# The prior of the shipped classifier: the found priors, on all the tables that users bring.
mixture:
  usual:
    prior: &plain
      mixture:
        new:
          prior: tuned
          weight: 4
          curriculum: {start_rows: 1, start_features: 1}
          layout: {nodes: [2, 16], cluster_share: 0.33}
          observation: {categorical_share: [0, 1], rare_share: 0.04, unclipped_share: 0.5}
          task: {binary_share: 0.33, ordinal_share: 0.1, stratified_share: 0.3}
          task.forest_share: 0
          task.min_skill: 0.06
        old: {prior: tuned-v1, curriculum.start_nodes: 1, task.min_skill: 0.15}
    weight: 60
    sizes: {train_rows: [24, 224], test_rows: 64, features: [2, 26]}
  grouped:
    prior: *plain
    weight: 7
    sizes: {train_rows: [40, 280], test_rows: 64, features: [2, 20]}
    task: {group_share: 1, known_subject_share: 0.5, bayes_error: 0.2}
  tiny:
    prior: *plain
    weight: 5
    sizes: {train_rows: [4, 24], test_rows: 32, features: [1, 16]}
    task.min_skill: 0
  few_shot:
    prior: *plain
    weight: 2
    sizes: {train_rows: [4, 12], test_rows: 40, features: [2, 16]}
    task: {min_skill: 0, binary_share: 0, classes: [4, 10], imbalance: -0.8}
    layout.cluster_share: 0.8
  wide:
    prior: *plain
    weight: 4
    sizes: {train_rows: [32, 200], test_rows: 64, features: [27, 100]}
  long:
    prior: *plain
    weight: 2
    sizes: {train_rows: [300, 640], test_rows: 128, features: [2, 20]}
    task: {group_share: 0.3, known_subject_share: 0.5}
