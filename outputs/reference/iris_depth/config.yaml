# To run it again: bnnexp --config config.yaml
experiment: iris_depth
budget: paper
seed: 0
workers: null
device: cpu
cache: true
label: null
depth: [1, 2, 3, 4, 5]
inits: 100
splits: 5
preset: [standard, raw, crossover]
epochs: 1000
width: 4
activation: relu
prior_scale: 1.0
