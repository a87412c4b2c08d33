# @package _global_
experiment: iris_depth
depth: ${by_budget:[1, 2], [1, 3, 5], [1, 2, 3, 4, 5]}
inits: ${by_budget:4, 30, 100}
splits: ${by_budget:1, 3, 5}
preset: ${by_budget:[standard, crossover], [standard], [standard, raw, crossover]}
epochs: ${by_budget:5, 1000, 1000}
width: 4
activation: relu
prior_scale: 1.0
