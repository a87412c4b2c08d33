"""Units that more than one experiment needs. Equal units have one cache entry, so they are computed once."""
