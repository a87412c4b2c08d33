"""The price of mean-field inference on the user's table."""
