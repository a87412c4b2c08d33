"""Fitting a posterior, judging it and predicting from it. docs/architecture.md has the parts."""
