"""A choice of base classes, as the work folder keeps it."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..common.storage import Format, reading

ALL = "all"
_FORMAT = Format("AS3 selection", 1)
_FEWEST_KEPT, _LEAST_KEPT_SHARE = 5, 0.1


@dataclass(frozen=True)
class ClassSelection:
    """The base classes chosen for a target.

    Attributes:
        by: "names", "centroids", "pseudo-centroids", "random" or "all".
        target: The domain whose `split` classes they represent; None if they serve any.
        chosen: For each base domain, its chosen classes. There are `tau` in all.
        available: For each base domain, how many training classes it has.
        gap: How far from the best subset the choice can be, as `sparse_select.select` proved.
        reserved: How many images of each target class gave centroids. Episodes leave them out.
        request: A digest of the inputs, by which a finished selection is recognised.
        learners: For each kept domain, its file in `learners/`, once `train` has run.
    """

    name: str
    by: str
    chosen: dict[str, list[str]]
    available: dict[str, int]
    request: str
    target: str | None = None
    split: str | None = None
    coverage: int | None = None
    gap: float | None = None
    reserved: int = 0
    learners: dict[str, str] = field(default_factory=dict)

    @property
    def tau(self) -> int:
        return sum(map(len, self.chosen.values()))

    @property
    def kept(self) -> dict[str, list[str]]:
        """The domains worth a learner: those with over a tenth of their classes, and over 5."""
        return {
            domain: classes
            for domain, classes in self.chosen.items()
            if len(classes) >= fewest_kept(self.available[domain])
        }

    def summary(self) -> dict[str, Any]:
        dropped = [domain for domain in self.chosen if domain not in self.kept]
        return asdict(self) | {"tau": self.tau, "kept": list(self.kept), "dropped": dropped}

    def save(self, work: Path) -> None:
        _FORMAT.write_json(selection_path(work, self.name), asdict(self))

    def __repr__(self) -> str:
        kept = ", ".join(f"{domain} {len(classes)}" for domain, classes in self.kept.items())
        return f"ClassSelection({self.name!r}, {self.tau} classes; kept: {kept or 'none'})"


def fewest_kept(available: int) -> int:
    """How many of a domain's training classes are worth a learner."""
    return int(max(_FEWEST_KEPT, _LEAST_KEPT_SHARE * available)) + 1


def selection_path(work: Path, name: str) -> Path:
    if not name or name.startswith(".") or {"/", "\\"} & set(name):
        raise ValueError(f"a selection's name must be a plain file name, not {name!r}")
    return work / "selections" / f"{name}.json"


def selection_names(work: Path) -> list[str]:
    return sorted(path.stem for path in (work / "selections").glob("[!.]*.json"))


def load_selection(work: Path, name: str) -> ClassSelection:
    if not (path := selection_path(work, name)).exists():
        known = ", ".join(selection_names(work)) or "none"
        raise ValueError(f"{work} has no selection {name!r}; it has {known}")
    fields = _FORMAT.read_json(path)
    with reading(path, "a selection"):
        return replace(ClassSelection(**fields), name=name)
