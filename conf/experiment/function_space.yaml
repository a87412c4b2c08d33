# @package _global_
experiment: function_space

series: ${by_budget:[paper_moons_relu_map, gap_tanh_widths], [moons_relu_map], [moons_relu_map, paper_moons_relu_map, cancer_tanh_map, paper_cancer_tanh_map, diabetes_tanh_map, paper_diabetes_tanh_map, paper_moons_relu_equal_weights, gap_tanh_widths]}
activation: null
noise: null
depth: ${by_budget:[1, 2], [1, 4], [1, 2, 4]}
map_widths: ${by_budget:[4], [10, 40], [10, 20, 40]}
rows: ${by_budget:[40], [40, 340], [40, 120, 340]}
deepest_paper: 4
width: ${by_budget:4, 10, 10}
weights: ${by_budget:100, 1000, 1000}
widths: ${by_budget:[4, 16], [16, 128], [16, 64, 256]}
prior_scale: 1.4142

method: [meanfield]
largest: 1400
repeats: ${by_budget:1, 5, 5}
other_repeats: ${by_budget:1, 1, 5}
linear_repeats: ${by_budget:1, 3, 8}
ess: ${by_budget:20, 200, 200}
gradients: ${by_budget:3000, 600000, 600000}
steps: ${by_budget:300, 30000, 30000}
