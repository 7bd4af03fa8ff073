"""Scenarios written as one generative model, and the Monte Carlo runner."""
