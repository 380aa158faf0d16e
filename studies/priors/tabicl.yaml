# TabICLv2's prior, from its own package and with its two filters on.
format: 1
tabicl: graph_scm
options: {filter_unpredictable_datasets: true, filter_unpredictable_graphs: true}
