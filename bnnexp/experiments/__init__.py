"""One package an experiment, each with config, compute, tables, figures and claims."""
