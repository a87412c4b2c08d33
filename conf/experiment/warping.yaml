# @package _global_
experiment: warping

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
  header: null
  skip: null
  separator: null
  decimal: null
  encoding: null
  sheet: null
interval: null
points: null
depth: 2
width: 20
steps: ${by_budget:30, 1500, 1500}
penalty: 1.0e-3
inputs: grid
rank: 30
components: 5
repeats: ${by_budget:1, 3, 8}
