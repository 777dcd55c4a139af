"""Settings that are declared once, and give both the checks and the command-line options."""

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from typing import Any, ClassVar, Self, get_args, get_origin

import click

_ACCEPTED = {int: numbers.Integral, float: numbers.Real, str: str, bool: bool}


def setting(
    default: Any, about: str, *, least: float = 0, choices: Sequence[str] = (), was: Any = MISSING
) -> Any:
    """A field of `Settings`. `least` applies to numbers.

    `was` is the value that does what version 1 did without the field; by default, `default`.
    """
    limits = {"about": about, "least": least, "choices": tuple(choices)}
    return field(default=default, metadata=limits | {"was": default if was is MISSING else was})


@dataclass(frozen=True, kw_only=True)
class Settings:
    # The fields that version 1 of the formats had. Users' files are named by them: never edit one.
    VERSION_1: ClassVar[str] = ""

    def stored(self) -> dict[str, Any]:
        """The fields to digest: version 1's, and later ones where they differ from what it did."""
        later = self._as_in_version_1()
        return {key: value for key, value in vars(self).items() if later.get(key, MISSING) != value}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(**cls._as_in_version_1() | stored)

    def before_new_defaults(self) -> Self:
        """What the same options meant in version 1, by which a run that it began is found."""
        defaults = {spec.name: spec.default for spec in fields(self)}
        earlier = self._as_in_version_1().items()
        return replace(self, **{k: was for k, was in earlier if getattr(self, k) == defaults[k]})

    @classmethod
    def _as_in_version_1(cls) -> dict[str, Any]:
        later = [spec for spec in fields(cls) if spec.name not in cls.VERSION_1.split()]
        return {spec.name: spec.metadata.get("was", spec.default) for spec in later}

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if get_origin(spec.type) is tuple:
                several = [value] if isinstance(value, str | numbers.Real) else value
                value = tuple(_checked(spec, item) for item in several)
            elif value is not None or spec.default is not None:
                value = _checked(spec, value)
            object.__setattr__(self, spec.name, value)


def listed(names: Sequence[str] | str) -> list[str]:
    """One name or several, each once."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _kind(spec: Field[Any]) -> Any:
    return next(iter(get_args(spec.type)), spec.type)


def _checked(spec: Field[Any], value: Any) -> Any:
    kind, limits = _kind(spec), spec.metadata
    if not isinstance(value, _ACCEPTED[kind]):
        raise TypeError(f"{spec.name} must be of type {kind.__name__}, not {value!r}")
    if limits["choices"] and value not in limits["choices"]:
        raise ValueError(f"{spec.name} must be one of {', '.join(limits['choices'])}: {value!r}")
    if kind in (int, float) and not (limits["least"] <= value and value != math.inf):
        raise ValueError(f"{spec.name} must be finite and at least {limits['least']}, not {value}")
    return kind(value)


def options_of(settings: type[Settings], into: str) -> Any:
    """Give a command an option for each field. It gets those that were set, as the dict `into`."""
    specs = fields(settings)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(*first: Any, **values: Any) -> None:
            taken = {spec.name: values.pop(spec.name) for spec in specs}
            given = {name: value for name, value in taken.items() if value not in (None, ())}
            command(*first, **{into: given}, **values)

        return functools.reduce(lambda to, spec: _option(spec)(to), reversed(specs), run)

    return decorate


def _option(spec: Field[Any]) -> Any:
    flag, about = spec.name.replace("_", "-"), spec.metadata["about"]
    several = get_origin(spec.type) is tuple
    default: Any = spec.default
    if default not in (None, ()):
        about += f"  [default: {', '.join(map(str, default)) if several else default}]"
    if _kind(spec) is bool:
        return click.option(f"--{flag}/--no-{flag}", default=None, help=about)
    kind = click.Choice(spec.metadata["choices"]) if spec.metadata["choices"] else _kind(spec)
    return click.option(f"--{flag}", type=kind, multiple=several, help=about)
