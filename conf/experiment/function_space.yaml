# @package _global_
experiment: function_space

series: ${by_budget:[moons_relu_one_width, gap_tanh_widths], [moons_relu_one_width, gap_tanh_widths], [moons_relu_one_width, moons_relu_equal_weights, paper_moons_relu_equal_weights, gap_relu_one_width, gap_relu_widths, gap_tanh_one_width, gap_tanh_widths, diabetes_relu_one_width, cancer_tanh_one_width]}
activation: null
noise: null
depth: ${by_budget:[1, 2], [1, 4], [1, 2, 4, 6]}
deepest_paper: 4
width: ${by_budget:4, 10, 10}
weights: 1000
widths: ${by_budget:[4, 16], [16, 128], [16, 64, 256, 1024]}
prior_scale: 1.4142

method: ${by_budget:[meanfield, full], [meanfield, full], [all]}
largest: 1000
repeats: ${by_budget:1, 3, 3}
other_repeats: 1
linear_repeats: ${by_budget:1, 3, 8}
ess: ${by_budget:20, 200, 200}
gradients: ${by_budget:3000, 600000, 600000}
steps: ${by_budget:300, 30000, 30000}
