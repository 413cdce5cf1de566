"""Small DataHub records for tests."""

from datetime import UTC, datetime, timedelta

NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)
TEAM = "urn:li:corpGroup:finance"


def dataset(name, env="PROD", platform="snowflake"):
    return f"urn:li:dataset:(urn:li:dataPlatform:{platform},{name},{env})"


def column(parent, path):
    return f"urn:li:schemaField:({parent},{path})"


def user(name):
    return f"urn:li:corpuser:{name}"


def job_urn(name, cluster="prod"):
    return f"urn:li:dataJob:(urn:li:dataFlow:(airflow,flow,{cluster}),{name})"


OLD, V2, VIEW = dataset("db.fin.old"), dataset("db.fin.v2"), dataset("db.fin.report")
CHART, DASHBOARD = "urn:li:chart:(looker,sales)", "urn:li:dashboard:(looker,board)"


def millis(days_ago=0, now=NOW):
    return int((now - timedelta(days=days_ago)).timestamp() * 1000)


def record(urn, name, value, change="UPSERT", observed=None):
    return {
        "entityType": urn.split(":")[2],
        "entityUrn": urn,
        "changeType": change,
        "aspectName": name,
        "aspect": {"json": value},
        **({"systemMetadata": {"lastObserved": observed, "runId": "run"}} if observed else {}),
    }


def status(urn, removed=False):
    return record(urn, "status", {"removed": removed})


def deleted(urn, name=None):
    return {"entityUrn": urn, "changeType": "DELETE", "aspectName": name}


def schema(urn, /, **columns):
    fields = [
        {
            "fieldPath": name,
            "nativeDataType": kind.lower(),
            "type": {"type": {f"com.linkedin.schema.{kind}Type": {}}},
        }
        for name, kind in columns.items()
    ]
    return record(urn, "schemaMetadata", {"fields": fields})


def owners(urn, *who):
    return record(urn, "ownership", {"owners": [{"owner": w, "type": "DATAOWNER"} for w in who]})


def table(urn):
    return [status(urn), schema(urn, id="Number", amount="Number")]


def reads(urn, *upstreams, columns=(), query=None):
    return record(
        urn,
        "upstreamLineage",
        {
            "upstreams": [{"dataset": u, "type": "VIEW", "query": query} for u in upstreams],
            "fineGrainedLineages": [
                {"upstreams": [each], "downstreams": [column(urn, "out")]} for each in columns
            ],
        },
    )


def sql(urn, text):
    return record(urn, "viewProperties", {"viewLogic": text, "viewLanguage": "SQL"})


def siblings(urn, *others):
    return record(urn, "siblings", {"siblings": list(others), "primary": False})


def chart(*inputs, urn=CHART, title="Sales"):
    return record(urn, "chartInfo", {"title": title, "inputs": [{"string": u} for u in inputs]})


def dashboard(*charts, datasets=(), urn=DASHBOARD):
    info = {"title": "Board", "charts": list(charts), "datasets": list(datasets)}
    return record(urn, "dashboardInfo", info)


def job(urn, inputs=(), outputs=(), **more):
    value = {"inputDatasets": list(inputs), "outputDatasets": list(outputs), **more}
    return record(urn, "dataJobInputOutput", value)


def run(name, days_ago, inputs=(), outputs=(), of=None):
    urn = f"urn:li:dataProcessInstance:{name}"
    created = {"time": 0 if days_ago is None else millis(days_ago)}
    return [
        record(urn, "dataProcessInstanceProperties", {"name": name, "created": created}),
        record(urn, "dataProcessInstanceInput", {"inputs": list(inputs)}),
        record(urn, "dataProcessInstanceOutput", {"outputs": list(outputs)}),
        record(urn, "dataProcessInstanceRelationships", {"parentTemplate": of}),
    ]


def query(name, days_ago, *subjects, text="SELECT 1", by="analyst"):
    urn, stamp = f"urn:li:query:{name}", {"time": millis(days_ago), "actor": user(by)}
    properties = {"statement": {"value": text}, "created": stamp, "lastModified": stamp}
    return [
        record(urn, "queryProperties", properties),
        record(urn, "querySubjects", {"subjects": [{"entity": each} for each in subjects]}),
    ]


def usage(urn, days_ago, total=None, unit="DAY", **readers):
    return record(
        urn,
        "datasetUsageStatistics",
        {
            "timestampMillis": millis(days_ago + 0.5),
            "eventGranularity": {"unit": unit, "multiple": 1},
            "totalSqlQueries": sum(readers.values()) if total is None else total,
            "userCounts": [{"user": user(name), "count": n} for name, n in readers.items()],
        },
    )


def person(name, *groups, email=None):
    return [
        record(user(name), "corpUserInfo", {"email": email or f"{name}@example.com"}),
        record(user(name), "groupMembership", {"groups": list(groups)}),
    ]


def baseline():
    """A quiet table, its replacement, and an approver."""
    return [*table(OLD), *table(V2), owners(OLD, TEAM), *person("lead")]


def flatten(records):
    return [each for item in records for each in (item if isinstance(item, list) else [item])]
