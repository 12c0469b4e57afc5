"""Bodies of REST requests."""

SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "int", "required": False}]}
VIEW_VERSION = {
    "version-id": 1,
    "schema-id": 0,
    "timestamp-ms": 1,
    "summary": {},
    "default-namespace": [],
    "representations": [{"type": "sql", "sql": "SELECT 1", "dialect": "spark"}],
}


def commit(*updates, requirements=()):
    return {"requirements": list(requirements), "updates": list(updates)}


def set_properties(updates):
    return {"action": "set-properties", "updates": updates}


def identifier(name):
    *namespace, last = name.split(".")
    return {"namespace": namespace, "name": last}


def transaction(changes):
    return {"table-changes": [{"identifier": identifier(name), **change} for name, change in changes.items()]}


def new_snapshot(id, sequence, branch, manifest_list="unread"):
    snapshot = {
        "snapshot-id": id,
        "sequence-number": sequence,
        "timestamp-ms": 2**41,
        "manifest-list": manifest_list,
    }
    return commit(
        {"action": "add-snapshot", "snapshot": snapshot | {"summary": {"operation": "append"}}},
        {"action": "set-snapshot-ref", "ref-name": branch, "type": "branch", "snapshot-id": id},
        requirements=[{"type": "assert-ref-snapshot-id", "ref": branch, "snapshot-id": None}],
    )
