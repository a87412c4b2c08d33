defaults:
  - _self_
  - experiment: null

budget: quick
seed: 0
workers: null
device: cpu
cache: true
