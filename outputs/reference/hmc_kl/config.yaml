# To run it again: bnnexp --config config.yaml
experiment: hmc_kl
budget: paper
seed: 0
workers: null
device: cpu
cache: true
label: null
protocol: [paper, full_size]
depth: null
default_depths:
  paper: [1, 2, 3, 4, 5, 6, 8]
  full_size: [1, 2, 3, 4, 5, 6]
activation: leaky
slope: null
default_slopes:
  paper: [0.0, 0.5, 1.0]
  full_size: [0.0]
prior_scale: 1.0
weights: null
width: null
data:
  header: null
  skip: null
  footer: null
  row_names: null
  separator: null
  decimal: null
  encoding: null
  sheet: null
  case: null
  new_labels: false
  path: null
  target: null
  ignore: null
  categorical: null
  task: null
  na: null
  standardize: true
repeats: null
default_repeats:
  paper: 20
  full_size: 4
draws: null
max_steps: 3000
sampler: hmc
temperature: 1.0
