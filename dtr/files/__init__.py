"""Reading users' files: tables, study files and new patients."""
