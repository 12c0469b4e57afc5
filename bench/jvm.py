"""Iceberg's Java library in a JVM of its own. See java/JavaWork.java."""

import os
import subprocess
from pathlib import Path
from typing import Any

import pyspark
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

from bench.measure import Run, with_peak_of
from peers.spark import iceberg_jars


class Jvm:
    def __init__(self, classes: Path) -> None:
        # Spark's folder has the jars that Iceberg leaves to its user, such as the codecs. Spark is not started.
        jars = Path(pyspark.__file__).parent / "jars"
        port, self._process = launch_gateway(
            jarpath=str(next(jars.glob("py4j-*.jar"))),
            classpath=os.pathsep.join(map(str, [classes, *iceberg_jars(), jars / "*"])),
            java_path=str(Path(os.environ["JAVA_HOME"], "bin", "java")),
            javaopts=["-Xmx8g", "-XX:+UseParallelGC"],
            die_on_exit=True,
            redirect_stderr=subprocess.DEVNULL,
            return_proc=True,
        )
        self._gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port))

    def close(self) -> None:
        self._gateway.close()
        self._process.terminate()
        self._process.wait()

    def on(self, warehouse: Path) -> Any:
        return self._gateway.jvm.JavaWork(str(warehouse))

    def run(self, warehouse: Path, method: str, *arguments: object) -> Run:
        """Calls a method that times itself."""
        work = self.on(warehouse)

        def call() -> Run:
            lines = getattr(work, method)(*arguments).splitlines()
            return Run([tuple(line.split("\t")) for line in lines], work.seconds())

        try:
            return with_peak_of(self._process.pid, call)
        finally:
            work.close()
