"""The text of a .cu file and the signatures in it. Nothing here needs CuPy or a GPU."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .. import constants
from .. import tuning as solver_tuning
from . import tuning

FOLDER = Path(__file__).parent
OPTIONS = "--std=c++17", "--device-as-default-execution-space"

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_KERNEL = re.compile(
    r"(?:template <([^>]*)>\s*)?__global__ void\s+"
    r"(?:__launch_bounds__\([^)]*\)\s+)?(\w+)\(([^)]*)\)"
)
_FIELD = re.compile(r"(const\s+)?(\w+)(?:<\w+>)?(\*?)\s+(?:__restrict__\s+)?(\w+)")


class Parameter(NamedTuple):
    is_const: bool
    kind: str
    is_pointer: bool
    name: str


class Signature(NamedTuple):
    template: list[str]
    parameters: list[Parameter]


def _constants() -> str:
    values = vars(constants) | vars(solver_tuning) | vars(tuning)
    return "".join(
        f"[[maybe_unused]] constexpr auto {name} = {value!r};\n"
        for name, value in values.items()
        if name.isupper()
    )


@cache
def text(file: str) -> str:
    """The file with its includes written out, because CuPy's cache would miss edits to them."""
    seen: set[str] = set()

    def expanded(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        if name == "constants.cuh":
            return _constants()
        code = re.sub(r"\s*//.*", "", (FOLDER / name).read_text("utf-8"))
        return _INCLUDE.sub(lambda match: expanded(match[1]), code)

    return expanded(file)


def _parameters(declarations: str) -> list[Parameter]:
    return [
        Parameter(bool(const), kind, bool(star), name)
        for const, kind, star, name in _FIELD.findall(declarations)
    ]


def signatures(file: str) -> dict[str, Signature]:
    return {
        name: Signature(re.findall(r"\w+ (\w+)", template), _parameters(parameters))
        for template, name, parameters in _KERNEL.findall(text(file))
    }


def fields(file: str, struct: str) -> list[Parameter]:
    """Those of a struct that has no methods. One that Python fills has only 8-byte fields."""
    return _parameters(re.findall(rf"struct {struct} \{{([^}}]*)\}}", text(file))[0])
