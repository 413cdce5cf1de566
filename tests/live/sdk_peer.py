"""Runs in the SDK's own environment: `sdk_peer.py ACTION` with its arguments as JSON on stdin."""

import json
import sys

from datahub.ingestion.graph.client import DatahubClientConfig, DataHubGraph
from datahub.ingestion.run.pipeline import Pipeline
from datahub.metadata import schema_classes as classes


def ingest(source, sinks):
    for sink in sinks:
        pipeline = Pipeline.create({"source": source, "sink": sink}, report_to=None)
        pipeline.run()
        pipeline.raise_from_status()
    return {}


def read_back(server, token, dataset, incident):
    graph = DataHubGraph(DatahubClientConfig(server=server, token=token))
    wanted = [
        (dataset, classes.DeprecationClass),
        (dataset, classes.GlobalTagsClass),
        (dataset, classes.InstitutionalMemoryClass),
        (incident, classes.IncidentInfoClass),
    ]
    return {kind.ASPECT_NAME: graph.get_aspect(urn, kind).to_obj() for urn, kind in wanted}


def invalid(proposals):
    """The proposals that DataHub's own models do not accept."""
    from datahub.emitter.serialization_helper import post_json_transform

    refused = []
    for each in proposals:
        kind = classes.ASPECT_NAME_MAP[each["aspectName"]]
        known = {field.name for field in kind.RECORD_SCHEMA.fields}
        value = each["aspect"]["json"]
        if not known >= value.keys() or not kind.from_obj(post_json_transform(value)).validate():
            refused.append(each)
    return refused


if __name__ == "__main__":
    result = globals()[sys.argv[1]](**json.load(sys.stdin))
    print("\n" + json.dumps(result))
