# @package _global_
experiment: warping

preset: ours
activation: null
target:
  name: null
  scale: null
  mean: null
  lengthscale: null
  period: null
  alpha: null
  nu: null
  path: null
  layout: null
  x: null
  grid: null
interval: null
points: null
depth: "${by_preset:{ours: 2, authors: 1}}"
width: "${by_preset:{ours: 20, authors: 50}}"
steps: "${by_budget:30, ${by_preset:{ours: 1500, authors: 200}}, ${by_preset:{ours: 1500, authors: 200}}}"
penalty: "${by_preset:{ours: 1.0e-3, authors: 0.0}}"
inputs: grid
rank: 30
components: 5
repeats: ${by_budget:1, 3, 8}
