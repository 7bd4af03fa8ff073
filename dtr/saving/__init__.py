"""Saved policies: a versioned zip of JSON and arrays that holds data and no code."""
