# The first TabICL's prior of random networks, from its own package.
format: 1
tabicl: mlp_scm
