"""Older formats of what users store, brought up to date as they are loaded. No stored value changes."""
