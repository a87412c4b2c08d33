"""The command line, and the only importer of Hydra: arguments in, typed configs out."""
