# @package _global_
experiment: benchmark

# A key that is not listed has the default of its schema, or for your own tables the standard one.

splits: ${by_budget:1, null, null}
