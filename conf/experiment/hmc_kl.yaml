# @package _global_
experiment: hmc_kl

protocol: [paper, full_size]
depth: null
default_depths:
  paper: ${by_budget:[1, 3], [1, 3, 6], [1, 2, 3, 4, 5, 6, 8]}
  full_size: ${by_budget:[3], [1, 2], [1, 2, 3, 4, 5, 6]}
activation: leaky
slope: null
default_slopes:
  paper: ${by_budget:[0.0], [0.0, 0.5, 1.0], [0.0, 0.5, 1.0]}
  full_size: [0.0]
prior_scale: 1.0
weights: null
width: null

repeats: null
default_repeats:
  paper: ${by_budget:1, 2, 20}
  full_size: ${by_budget:1, 3, 4}
draws: ${by_budget:50, null, null}
max_steps: ${by_budget:20, 3000, 3000}
sampler: hmc
temperature: 1.0
