"""What an experiment is, and how its units are run, cached and stored."""
