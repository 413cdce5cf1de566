"""What happens to the gate, and the titles of the notices about it."""

from tests.support import metadata as m
from tests.support.metadata import OLD, VIEW

INVALIDATED, READY = "Previous approval invalidated: old", "Ready for approval: old"
OPEN, UNVERIFIED = "Open under current evidence: old", "Cannot verify: old"
NEW_CONSUMER = [m.reads(VIEW, OLD), m.owners(VIEW, m.user("ann")), *m.person("ann")]
