# To run it again: bnnexp --config config.yaml
experiment: prior_transfer
budget: paper
seed: 0
workers: null
device: cpu
cache: true
label: null
row: [relu_rbf, sigmoid_periodic, sigmoid_rbf]
prior:
  name: [diagonal, low_rank]
  path: null
inference: [meanfield, full, nuts]
points: 8
noise: null
repeats: 24
steps: 3000
draws: 1000
data:
  header: null
  skip: null
  footer: null
  row_names: null
  separator: null
  decimal: null
  encoding: null
  sheet: null
  path: null
  x: null
  y: null
