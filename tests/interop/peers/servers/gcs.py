"""The GCS emulator, with a thread for each request: on its own it serves one at a time. Takes its arguments."""

import http.server
import runpy

vars(http.server)["HTTPServer"] = http.server.ThreadingHTTPServer
runpy.run_module("gcp_storage_emulator", run_name="__main__")
