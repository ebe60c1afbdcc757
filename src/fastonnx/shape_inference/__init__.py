"""Infers the type and shape of every value, with formulas for sizes that vary."""
