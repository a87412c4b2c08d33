# To run it again: bnnexp --config config.yaml
experiment: product_matrix
budget: paper
seed: 0
workers: null
device: cpu
cache: true
label: null
depth: [1, 3, 5, 10]
activation: [linear, leaky]
width: 16
epochs: 10
weight_samples: 16
repeats: 3
samples: 10000
images: 10
data:
  dir: null
