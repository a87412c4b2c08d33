# @package _global_
experiment: hmc_kl

protocol: [paper, controlled]
depth: ${by_budget:[1, 3], [1, 2, 3, 6], [1, 2, 3, 4, 5, 6]}
slope: ${by_budget:[0.0], [0.0, 0.5, 1.0], [0.0, 0.5, 1.0]}
prior: ${by_budget:[fan_in], [fan_in], [fan_in, unit]}
repeats: null
default_repeats:
  paper: ${by_budget:1, 2, 20}
  controlled: ${by_budget:1, 3, 4}
draws: ${by_budget:50, null, null}
sampler: hmc
temperature: 1.0
