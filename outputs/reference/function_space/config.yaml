# To run it again: bnnexp --config config.yaml
experiment: function_space
budget: paper
seed: 0
workers: null
device: cpu
cache: true
label: null
method: [meanfield]
args: null
labels: null
series: [moons_relu_map, paper_moons_relu_map, cancer_tanh_map, paper_cancer_tanh_map,
  diabetes_tanh_map, paper_diabetes_tanh_map, paper_moons_relu_equal_weights, gap_tanh_widths]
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
  test_path: null
  test_rows: null
  duplicates: drop
activation: null
noise: null
depth: [1, 2, 4]
map_widths: [10, 20, 40]
rows: [40, 120, 340]
deepest_paper: 4
width: 10
weights: 1000
widths: [16, 64, 256]
prior_scale: 1.4142
largest: 1400
repeats: 5
other_repeats: 5
linear_repeats: 8
ess: 200
gradients: 600000
steps: 30000
