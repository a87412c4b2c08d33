# @package _global_
experiment: prior_transfer
row: ${by_budget:[relu_rbf], [relu_rbf, sigmoid_periodic, sigmoid_rbf], [relu_rbf, sigmoid_periodic, sigmoid_rbf]}
prior:
  name: [diagonal, low_rank]
  path: null
inference: [meanfield, full, nuts]
points: 8
noise: null
repeats: ${by_budget:2, 3, 24}
steps: ${by_budget:50, 1500, 3000}
draws: ${by_budget:20, 500, 1000}
data:
  path: null
  x: null
  y: null
