# To run it again: bnnexp --config config.yaml
experiment: image_depth
budget: paper
seed: 0
workers: null
device: cpu
cache: true
label: null
method: [all]
args: null
labels: null
problem: fashion
depth: [1, 2, 4]
width: 32
activation: relu
prior_scale: 1.0
chains: 4
warmup: 100
ess: 200
gradients: 600000
restarts: 4
steps: 64000
