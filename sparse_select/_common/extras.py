"""Import an optional dependency, or say how to install it."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str, remark: str = "") -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {module}; in the sparse-select folder, run: pip install '.[{extra}]'"
            + (remark and f" ({remark})"),
            name=error.name,
        ) from error
