"""Studies: what was recorded, for whom, and when."""
