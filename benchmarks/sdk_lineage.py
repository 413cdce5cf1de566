"""Runs in the SDK's own environment: `sdk_lineage.py URL URNS_FILE`. Only the loop is timed."""

import json
import os
import sys
import time
from pathlib import Path

from datahub.sdk import DataHubClient

if __name__ == "__main__":
    client = DataHubClient(server=sys.argv[1], token=os.environ["DATAHUB_GMS_TOKEN"])
    urns = json.loads(Path(sys.argv[2]).read_text())
    lineage = client.lineage
    lineage.get_lineage(source_urn=urns[0], direction="downstream")
    began = time.perf_counter()
    found = [lineage.get_lineage(source_urn=urn, direction="downstream") for urn in urns]
    print(json.dumps({"seconds": time.perf_counter() - began, "consumers": sum(map(len, found))}))
