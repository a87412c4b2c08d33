# @package _global_
experiment: product_matrix

depth: ${by_budget:[1, 3], [1, 3, 5, 10], [1, 3, 5, 10]}
activation: [linear, leaky]
width: ${by_budget:6, 16, 16}
epochs: ${by_budget:20, 3, 10}
weight_samples: ${by_budget:2, 1, 16}
repeats: ${by_budget:1, 3, 3}
samples: ${by_budget:500, 10000, 10000}
images: ${by_budget:2, 10, 10}
data:
  dir: null
