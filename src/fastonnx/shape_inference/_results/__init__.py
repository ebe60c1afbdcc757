"""What a finished run found: as answers, as faults, and written into the model."""
