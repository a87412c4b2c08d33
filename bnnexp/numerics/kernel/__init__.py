"""A network compiled to vector code. `density` gives a posterior's gradient, and `outputs` predictions."""
