"""What each operator computes: one module for each family, imported when a node of its domain is first met."""
