# @package _global_
experiment: image_depth

problem: ${by_budget:digits, fashion, fashion}
depth: ${by_budget:[1, 2], [1], [1, 2, 4]}
width: ${by_budget:4, 32, 32}
activation: relu
prior_scale: 1.0
method: ${by_budget:[ensemble], [meanfield], [all]}
chains: ${by_budget:2, 4, 4}
warmup: ${by_budget:20, 100, 100}
ess: ${by_budget:20, 200, 200}
gradients: ${by_budget:1000, 600000, 600000}
restarts: ${by_budget:1, 4, 4}
steps: ${by_budget:300, 64000, 64000}
