# @package _global_
experiment: hmc_kl

protocol: ${by_budget:[paper, controlled, full_size, one_width], [paper, full_size], [paper, controlled, full_size, one_width]}
depth: null
default_depths:
  paper: ${by_budget:[1, 3], [1, 3, 6], [1, 2, 3, 4, 5, 6, 8]}
  controlled: ${by_budget:[1, 3], [1, 2, 3, 6], [1, 2, 3, 4, 5, 6]}
  full_size: ${by_budget:[3], [1, 2, 3], [1, 2, 3, 4, 5, 6]}
slope: null
default_slopes:
  paper: ${by_budget:[0.0], [0.0, 0.5, 1.0], [0.0, 0.5, 1.0]}
  full_size: [0.0]
prior: ${by_budget:[fan_in], [fan_in], [fan_in, unit]}
weights: null
width: null

repeats: null
default_repeats:
  paper: ${by_budget:1, 2, 20}
  controlled: ${by_budget:1, 3, 4}
  full_size: ${by_budget:1, 3, 4}
draws: ${by_budget:50, null, null}
max_steps: ${by_budget:20, 3000, 3000}
sampler: hmc
temperature: 1.0
