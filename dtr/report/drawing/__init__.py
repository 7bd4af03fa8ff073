"""One module for each format that a document can be drawn in."""
