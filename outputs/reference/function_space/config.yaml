# To run it again: bnnexp --config config.yaml
experiment: function_space
budget: paper
seed: 0
workers: null
device: cpu
cache: true
series: [moons_relu_one_width, moons_relu_equal_weights, paper_moons_relu_equal_weights,
  gap_relu_one_width, gap_relu_widths, gap_tanh_one_width, gap_tanh_widths, diabetes_relu_one_width,
  cancer_tanh_one_width]
depth: [1, 2, 4, 6]
deepest_paper: 4
width: 10
weights: 1000
widths: [16, 64, 256, 1024]
prior_scale: 1.4142
method: [all]
largest: 1000
repeats: 3
other_repeats: 1
linear_repeats: 8
ess: 200
gradients: 600000
steps: 30000
