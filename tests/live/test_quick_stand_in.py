"""The benchmarks' quick stand-in must answer as the full one does."""

import json

from tests.support.sweep import sweep


def in_any_order(value):
    if isinstance(value, dict):
        return {key: in_any_order(each) for key, each in value.items()}
    return sorted(map(in_any_order, value), key=json.dumps) if isinstance(value, list) else value


def test_it_gives_the_same_answers_to_a_sweep(live):
    sweep(live, "DEV", replacements=True, gates=3)
    queries = [body for _, path, body in live.hub.requests if path == "/api/graphql"]

    full = [live.hub.graphql(body) for body in queries]
    live.hub.quick = True

    assert len(full) > 10
    assert in_any_order([live.hub.graphql(body) for body in queries]) == in_any_order(full)
