"""Hook specifications and the registry of named parts."""
