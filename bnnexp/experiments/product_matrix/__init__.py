"""Covariance from depth: Figures 1, 3, 4, 5, 9 and 10 of Farquhar, Smith and Gal."""
