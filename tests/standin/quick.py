"""Answers a valid query as graphql-core would, many times faster, if nothing in it fails.

A benchmark's stand-in shares its cores with the client, which a real server does not.
"""

from graphql import (
    FieldNode,
    GraphQLIncludeDirective,
    get_argument_values,
    get_directive_values,
    get_named_type,
    get_variable_values,
)

from tests.standin.resolvers import TYPES, method_name
from tests.standin.store import type_of


def execute(schema, document, variables, resolvers):
    """Each selection is planned once for a type, and not once for every entity."""
    (operation,) = document.definitions
    values = get_variable_values(schema, operation.variable_definitions or (), variables or {})
    if isinstance(values, list):
        return {"data": None, "errors": [error.formatted for error in values]}
    plans = {}

    def plan(selections, type_name):
        for node in selections.selections:
            if get_directive_values(GraphQLIncludeDirective, node, values) == {"if": False}:
                continue
            if not isinstance(node, FieldNode):
                if node.type_condition.name.value == type_name:
                    yield from plan(node.selection_set, type_name)
                continue
            name = node.name.value
            field = schema.type_map[type_name].fields[name]
            given = get_argument_values(field, node, values)
            method = getattr(resolvers, method_name(name), None)
            inner = node.selection_set and (node.selection_set, get_named_type(field.type).name)
            yield (node.alias or node.name).value, name, method, given.get("input", given), inner

    def complete(parent, selections, type_name):
        if isinstance(parent, list):
            return [each and complete(each, selections, type_name) for each in parent]
        if type_name == "Entity":
            type_name = TYPES[type_of(parent)][0]
        key = id(selections), type_name
        if key not in plans:
            plans[key] = list(plan(selections, type_name))
        result = {}
        for alias, name, method, given, inner in plans[key]:
            if isinstance(parent, dict):
                value = parent.get(name)
            else:
                value = method(parent, **given) if parent else method(**given)
            result[alias] = complete(value, *inner) if inner and value is not None else value
        return result

    root = schema.get_root_type(operation.operation).name
    return {"data": complete(None, operation.selection_set, root)}
