"""Where bytes live: reading, mapping, safe paths and atomic writes."""
