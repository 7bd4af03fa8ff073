"""Choosing among an encoder's terms."""

from dtr.extend import DecisionProblem, Encoder


def encoder_by_name(problem: DecisionProblem) -> Encoder:
    """All terms, in the order of their columns' names, so that the columns' own order is moot."""
    encoder = Encoder.fit(problem.features, problem.weights)
    names = [problem.features.columns[term.column].name for term in encoder.terms]
    return only(encoder, sorted(range(len(names)), key=names.__getitem__))


def only(encoder: Encoder, chosen: list[int]) -> Encoder:
    terms = tuple(encoder.terms[j] for j in chosen)
    return Encoder(terms, encoder.centre[chosen], encoder.scale[chosen])
