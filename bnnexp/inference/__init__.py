"""Fitting a posterior, judging it and predicting from it. docs/inference.md has the parts."""
