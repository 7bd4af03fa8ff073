"""One engine for the regimes that come from linear estimating equations.

Q-learning, g-estimation and dWOLS all model a stage's outcome as a linear function of the history
for each option. They differ in how patients are weighted and in what goes back a stage.
"""
