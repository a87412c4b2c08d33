"""Built-in data sets and readers of the user's files."""
