"""From a `Table` to what a network is fitted to.

roles     which column is the target, which are features, and what the task is
spellings the spellings that were read as one label
holdout   the held-out rows: a share of the table, or a file of their own
row_numbers  files that name the held-out rows
encoding  from a table's values to a network's inputs and targets
loading   joins these into a `Dataset`
"""
