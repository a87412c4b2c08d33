"""The depth question, asked of what the networks predict."""
