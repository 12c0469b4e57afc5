"""The adapter for dbt, which finds it through `dbt.adapters.bergy`. Its macros are in `project/`."""

from pathlib import Path

from dbt.adapters.base import AdapterPlugin

from bergy.dbt._adapter import BergyAdapter
from bergy.dbt._connections import BergyCredentials

__all__ = ["Plugin"]

Plugin = AdapterPlugin(
    adapter=BergyAdapter,  # type: ignore[arg-type]
    credentials=BergyCredentials,
    include_path=str(Path(__file__).with_name("project")),
    project_name="dbt_bergy",
)
