"""Values with intervals, comparisons and diagnostics."""
