"""Priors on the weights of a network of one input, fitted to a distribution over functions.

processes       the distributions over functions, some of them with `covariance_functions`
primary         the network that a prior is about
hypernetwork    Algorithm 1, which maps a function to the weights that reproduce it
densities       a `weight_mixture` fitted to those weights; one of them is tuned through `linearizing`
function_prior  such a density with its network and target, as the user gets it
cases           the unit that fits all the priors of an activation and a target
prior_files     saving and loading
table_model     a saved prior as the model of the user's table

Only the last two read files, and no unit of work imports them.
"""
