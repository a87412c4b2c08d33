"""From a `Table` to what a network is fitted to, and to the rows that it predicts.

roles        which column is the target, which are features, and what the task is
encoding     from a table's values to a network's inputs and targets
schema       what a model keeps of its training table
new_rows     a further table, read by that record
bounds       those within which a numeric target plainly lies
units        the features that show several rows to be of one unit
holdout      a share of the rows to hold out
row_numbers  files that name the held-out rows
loading      joins these into a `Dataset`
from_arrays  the same for arrays of any shape
"""
