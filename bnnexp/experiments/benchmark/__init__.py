"""Standard problems with stored references, on which a method meets the published results of others.

suites     the problems of each suite, and the keys that they share; imports nothing heavy
entries    the problems of one run, named or the user's
stored     the references in published/, and their file format
published  the leaderboard in published/
ranking    from the results of each split to means, paired tests and ranks
notebook   `bnnexp.benchmark`
"""
