# @package _global_
experiment: meanfield_cost

# A key that is not listed has the default of its schema, which `bnnexp fit` shares.

depth: ${by_budget:[0, 1], [0, 1, 2, 3], [0, 1, 2, 3, 4]}
method: [meanfield, full]
splits: null
width: null
prior: fan_in
activation: relu
noise: null
scaling: plain

chains: ${by_budget:2, 4, 4}
warmup: ${by_budget:30, 200, 500}
ess: ${by_budget:20, 1000, 1000}
gradients: ${by_budget:3000, 1200000, 12000000}
restarts: ${by_budget:2, 4, 8}
steps: ${by_budget:300, 64000, 256000}

score:
  path: null
