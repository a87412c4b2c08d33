"""Older formats of what users store, brought up to date as they are loaded. Nothing on disk changes.

No other package knows that a format was ever different.
"""
