# @package _global_
experiment: in_between

depth: ${by_budget:[1, 2], [1, 2], [1, 2, 4]}
width: ${by_budget:4, 12, 12}
activation: relu
repeats: ${by_budget:1, 3, 6}
steps: ${by_budget:200, 254000, 510000}
draws: ${by_budget:20, 200, 600}
