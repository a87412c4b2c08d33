"""Mean-field against full covariance on Iris: depth Figure 8."""
