"""Model formulas, turned into design matrices without running any of their text as code."""
