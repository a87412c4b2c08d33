"""From a `Table` to what a network is fitted to.

roles     which column is the target, which are features, and what the task is
spellings the spellings that were read as one label
holdout   the held-out rows: a share of the table, or a file of their own
encoding  from a table's values to a network's inputs and targets
loading   `load_dataset`, which joins these into a `Dataset`
"""
