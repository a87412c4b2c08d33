"""A network compiled to vector code. `density` gives a posterior's gradient, and `outputs` predictions.

Rows go through in tiles that fit the second-level cache, and gradients overwrite the activations that they
replace. Positions, momenta and energies are float64, and all else float32. What keeps a gradient from the
speed of its matrix products is the activations, which weigh most in narrow layers; the thin first and last
layers, which wait for memory; and adding up each block's lanes, which weighs most on few rows.
"""
