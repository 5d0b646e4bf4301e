"""Where a pipeline's code comes from: released packages, or the user's own files."""

import importlib
import importlib.metadata
import importlib.util
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from valflow.support.digests import digest
from valflow.support.snapshot import CORE_PACKAGES, NOT_THE_USERS, OwnPackage, current_snapshot


@dataclass(frozen=True)
class Code:
    """The packages and the user's own source that some fits run."""

    versions: dict[str, str]  # of released packages, by import name
    packages: dict[str, OwnPackage]  # the rest
    is_released: bool

    @property
    def files(self) -> dict[str, bytes]:
        """The user's own source, by relative path."""
        return {path: text for each in self.packages.values() for path, text in each.files.items()}

    @cached_property
    def key(self) -> str:
        builds = [
            _unreleased_builds().get(name) for name in self.versions if name not in CORE_PACKAGES
        ]
        return digest(sorted(self.files.items()), *filter(None, builds))


def code_of(modules: Iterable[str]) -> Code:
    """Follows the user's own modules through their imports."""
    waiting = {name.partition(".")[0] for name in modules} | set(CORE_PACKAGES)
    is_interactive, snapshot = "__main__" in waiting, current_snapshot()
    packages, versions, seen = {}, {}, set()
    while waiting:
        seen.add(name := waiting.pop())
        if own := snapshot.package(name):
            packages[name] = own
            waiting |= own.imports - seen
        elif version := installed_version(name):
            versions[name] = version
    return Code(dict(sorted(versions.items())), packages, not (packages or is_interactive))


@cache
def installed_version(name: str) -> str | None:
    if name in NOT_THE_USERS and name not in CORE_PACKAGES:
        return None
    if version := getattr(sys.modules.get(name), "__dict__", {}).get("__version__"):
        return str(version)
    distributions = _distributions().get(name)
    return importlib.metadata.version(distributions[0]) if distributions else None


@cache
def valflow_source_key() -> str:
    """A digest of all of valflow's own source."""
    paths = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return digest(*(path.read_bytes() for path in paths if path.is_file()))


def environment_of(packages: Iterable[str]) -> dict[str, str | None]:
    """What must be equal for two machines to give the same numbers."""
    own = {"Python": "{}.{}".format(*sys.version_info), "valflow": valflow_source_key()[:12]}
    return own | {name: installed_version(name) for name in packages}


@cache
def _unreleased_builds() -> dict[str, list[str]]:
    """The files' checksums, by import name, of what was installed from a folder or a repository.

    Such a package changes without its version doing so.
    """
    builds = defaultdict(list)
    for distribution in importlib.metadata.distributions():
        if distribution.read_text("direct_url.json"):
            for line in (distribution.read_text("RECORD") or "").splitlines():
                builds[re.split("[/.]", line)[0]].append(line)
    return builds


_distributions = cache(importlib.metadata.packages_distributions)
