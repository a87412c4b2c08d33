"""The values of the key `inference`."""

from bnnexp.inference.registry import Method

# The variational ones share a unit, in which the second starts from the first.
VARIATIONAL = {"meanfield": Method("meanfield"), "whitened": Method("full")}
SAMPLED = {"nuts": Method("nuts")}
INFERENCES = VARIATIONAL | SAMPLED
