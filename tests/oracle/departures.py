"""Where feedline differs from TensorFlow on purpose. Each reason is a row of docs/migrating.md, word for word."""

DEPARTURES = []


def departure(names, reason, applies):
    """`applies` is given the Draw, and the two outcomes: lists of arrays, or exceptions."""
    DEPARTURES.append((names.split(), reason, applies))


def reason_for(name, draw, ours, theirs):
    found = (why for names, why, applies in DEPARTURES if name in names and applies(draw, ours, theirs))
    return next(found, None)
