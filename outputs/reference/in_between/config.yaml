# To run it again: bnnexp --config config.yaml
experiment: in_between
budget: paper
seed: 0
workers: null
device: cpu
cache: true
label: null
depth: [1, 2, 4]
width: 12
activation: relu
repeats: 6
steps: 510000
draws: 600
