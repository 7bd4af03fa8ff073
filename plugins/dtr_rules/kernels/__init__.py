"""Compiled inner loops, imported on first use. Their arguments are described in `Sample`."""
