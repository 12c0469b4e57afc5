"""The GCS emulator, mended where bergy relies on the real service. Takes its arguments."""

import http.server
import importlib
import runpy
import threading
from http import HTTPStatus
from typing import Any

# On its own it serves one request at a time.
vars(http.server)["HTTPServer"] = http.server.ThreadingHTTPServer

objects = vars(importlib.import_module("gcp_storage_emulator.handlers.objects"))
media_upload = objects["_media_upload"]
uploading = threading.Lock()


def upload_on_condition(request: Any, response: Any, storage: Any) -> None:
    """It ignores `ifGenerationMatch`, and fails on an empty object."""
    request._data = request.data or b""
    with uploading:
        exists = request.query["name"][0] in storage.objects.get(request.params["bucket_name"], {})
        if exists and request.query.get("ifGenerationMatch") == ["0"]:
            response.status = HTTPStatus.PRECONDITION_FAILED
        else:
            media_upload(request, response, storage)


objects["_media_upload"] = upload_on_condition
runpy.run_module("gcp_storage_emulator", run_name="__main__")
