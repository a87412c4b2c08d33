"""Markov chains over any gradient function: a target's (`target_chain`), or the user's (`torch_density`)."""
