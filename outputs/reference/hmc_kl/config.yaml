# To run it again: bnnexp --config config.yaml
experiment: hmc_kl
budget: paper
seed: 0
workers: null
device: cpu
cache: true
protocol: [paper, controlled]
depth: [1, 2, 3, 4, 5, 6]
slope: [0.0, 0.5, 1.0]
prior: [fan_in, unit]
repeats: null
default_repeats:
  paper: 20
  controlled: 4
draws: null
sampler: hmc
temperature: 1.0
