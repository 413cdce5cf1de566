"""Seeded warehouses as metadata files, in the shapes that connectors write."""

import random

import msgspec

from tests.support import metadata as m

ASKED = "analytics.schema_7.table_7"
_TYPES = (("NUMBER(38,0)", "Number"), ("VARCHAR(256)", "String"), ("TIMESTAMP_NTZ", "Time"))
_STAMP = {"time": m.millis(1), "actor": "urn:li:corpuser:_ingestion"}
_SYSTEM = {
    "lastObserved": m.millis(1),
    "runId": "snowflake-2026_06_14-12_00_00",
    "lastRunId": "no-run-id-provided",
}
_AVRO = "com.linkedin.pegasus2avro"
_CLASSES = {
    "status": "common.Status",
    "datasetProperties": "dataset.DatasetProperties",
    "schemaMetadata": "schema.SchemaMetadata",
    "ownership": "common.Ownership",
    "upstreamLineage": "dataset.UpstreamLineage",
}


def urn_of(number):
    return m.dataset(f"analytics.schema_{number % 200}.table_{number}")


def lineage(size):
    """Each table's upstreams: up to three earlier ones, from its own subject area of 1,000."""
    seeded, areas = random.Random(9), size // 1_000
    for number in range(size):
        earlier = range(number % areas, number, areas)
        yield number, seeded.sample(earlier, min(len(earlier), seeded.randint(1, 3)))


def consumers_of_asked(size):
    return {urn_of(number) for number, upstreams in lineage(size) if 7 in upstreams}


def full(size):
    """Seven proposals to a table, with 4 to 12 columns. A fifth have column lineage."""
    for urn, aspects in _described(size):
        for name, value in aspects.items():
            yield m.record(urn, name, value) | {"systemMetadata": _SYSTEM}


def snapshots(size):
    """The same tables as SQL sources write them: a snapshot, then proposals for the rest."""
    for urn, aspects in _described(size):
        held = [{f"{_AVRO}.{_CLASSES[name]}": aspects.pop(name)} for name in _CLASSES]
        snapshot = {f"{_AVRO}.metadata.snapshot.DatasetSnapshot": {"urn": urn, "aspects": held}}
        yield {"proposedSnapshot": snapshot, "systemMetadata": _SYSTEM}
        for name, value in aspects.items():
            yield m.record(urn, name, value) | {"systemMetadata": _SYSTEM}


def lean(size):
    """Only status and table lineage: nothing in it can be skipped."""
    for number, upstreams in lineage(size):
        edges = [{"dataset": urn_of(each), "type": "TRANSFORMED"} for each in upstreams]
        yield m.status(urn_of(number))
        yield m.record(urn_of(number), "upstreamLineage", {"upstreams": edges})


def write(path, records, indent):
    """A record at a time: a child's peak memory is reported as at least its parent's."""
    with path.open("wb") as file:
        for number, record in enumerate(records):
            text = msgspec.json.encode(record)
            file.write(b",\n" if number else b"[\n")
            file.write(msgspec.json.format(text, indent=indent) if indent else text)
        file.write(b"\n]")


def _described(size):
    seeded = random.Random(9)
    for number, upstreams in lineage(size):
        urn, columns = urn_of(number), [f"column_{n}" for n in range(seeded.randint(4, 12))]
        owner = {"owner": f"urn:li:corpGroup:team_{number % 300}", "type": "TECHNICAL_OWNER"}
        traced = columns if number % 5 == 0 and upstreams else []
        aspects = {
            "status": {"removed": False},
            "container": {"container": f"urn:li:container:{number % 200:032x}"},
            "subTypes": {"typeNames": ["Table"]},
            "datasetProperties": {
                "customProperties": {"retention_days": "1"},
                "name": f"TABLE_{number}",
                "qualifiedName": f"ANALYTICS.SCHEMA_{number % 200}.TABLE_{number}",
                "description": f'One row for each "booking" in area {number % 200}.\nLoaded daily.',
                "tags": [],
            },
            "ownership": {"owners": [owner], "ownerTypes": {}, "lastModified": _STAMP},
            "schemaMetadata": _schema(number, columns),
            "upstreamLineage": _upstreams(urn, list(map(urn_of, upstreams)), traced),
        }
        yield urn, aspects


def _schema(number, columns):
    fields = [
        {
            "fieldPath": name,
            "nullable": True,
            "type": {"type": {f"com.linkedin.schema.{_TYPES[n % 3][1]}Type": {}}},
            "nativeDataType": _TYPES[n % 3][0],
            "recursive": False,
            "isPartOfKey": False,
        }
        for n, name in enumerate(columns)
    ]
    return {
        "schemaName": f"table_{number}",
        "platform": "urn:li:dataPlatform:snowflake",
        "version": 0,
        "created": _STAMP,
        "lastModified": _STAMP,
        "hash": "",
        "platformSchema": {"com.linkedin.schema.MySqlDDL": {"tableSchema": ""}},
        "fields": fields,
    }


def _upstreams(urn, upstreams, columns):
    edges = [{"auditStamp": _STAMP, "dataset": each, "type": "TRANSFORMED"} for each in upstreams]
    traced = [
        {
            "upstreamType": "FIELD_SET",
            "upstreams": [m.column(upstreams[n % len(upstreams)], name)],
            "downstreamType": "FIELD",
            "downstreams": [m.column(urn, name)],
            "confidenceScore": 1.0,
        }
        for n, name in enumerate(columns)
    ]
    return {"upstreams": edges} | ({"fineGrainedLineages": traced} if traced else {})
