"""A network on the user's table: its keys, its fit, and the model that is taken away.

keys             what `meanfield_cost`, `bnnexp fit` and the estimators share; imports nothing heavy
building         from those keys to the table's encoding and a `Model`
prepared         the one path from keys and a table to a finished model
networks         the user's own network
module_encoding  the encoding that this network expects
signature        how a saved model knows it again
task             what the user's own method is given
fitted           a posterior with its encoding, which predicts in the user's units
residuals        whether a fit suits its training rows: their mean, their spread and any pattern that is left
new_units        how far a unit that the model has not seen may lie from its prediction
files            saving and loading
named_draws      a model's draws as ArviZ takes them
arguments        the keys as the arguments of the scikit-learn classes
estimators       the scikit-learn classes
"""
