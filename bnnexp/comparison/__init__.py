"""From problems, models, methods and repeats to one long table of distances, scores, costs and verdicts.

keys         the key `method`; imports nothing heavy
cells        a model on one repeat of a problem, with the units of its reference and its methods
assessment   what is kept of a posterior: its predictions in each region, and a reference's halves
own_methods  the same for a method of the user's
measures     the rows of one cell: distances from the reference, floors and scores
scores       scores on held-out rows, and the bootstrap behind every interval
verdicts     the rule that says whether a distance agrees
repeats      from a row for each repeat to one for them all
results      the table of a finished plan, and its timing
"""
