"""Holding a posterior against a reference, for any experiment.

assessment  the unit that predicts with a posterior in each region, and with each half of a reference
distances   how far those predictions are from the reference's, and the floor between its halves
verdicts    the rule that says whether a distance agrees
scores      scores on held-out rows, and the bootstrap behind every interval
"""
