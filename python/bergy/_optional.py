"""The libraries that bergy works with, but does not need."""

import importlib
import sys
from typing import Any


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if error.name != package:
            raise
        wanted = "dask[dataframe]" if package == "dask" else package
        raise ModuleNotFoundError(f"this needs {package}: pip install '{wanted}'", name=package) from None


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: there is no instance before its module is loaded."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))
