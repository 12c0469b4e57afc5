"""moto's Glue on loopback, with the version check of UpdateTable, which moto leaves out. Takes PORT."""

import json
import sys
import threading

from moto.core.exceptions import JsonRESTError
from moto.glue.responses import GlueResponse
from moto.server import main

LOCK = threading.Lock()
unchecked_update = GlueResponse.update_table
unlocked_get = GlueResponse.get_table


def update_table(self: GlueResponse) -> object:
    request = json.loads(self.body)
    with LOCK:
        table = self.glue_backend.get_table(request["DatabaseName"], request["TableInput"]["Name"])
        if request.get("VersionId") not in (None, table.as_dict()["VersionId"]):
            raise JsonRESTError("ConcurrentModificationException", "the table has another version")
        return unchecked_update(self)


def get_table(self: GlueResponse) -> object:
    with LOCK:
        return unlocked_get(self)


GlueResponse.update_table = update_table
GlueResponse.get_table = get_table
main(["--host=127.0.0.1", f"--port={sys.argv[1]}"])
