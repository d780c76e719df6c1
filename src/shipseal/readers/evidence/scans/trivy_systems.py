"""What a Trivy report's operating system shows about whether the vulnerability scanner ran.

Trivy lists packages whichever scanners are on, and names no scanner in its report. Only its
vulnerability scanner leaves out a system that it has no advisories for, and marks one that has
ended. The facts here hold from Trivy 0.69, the first to write its own version in the report.
"""

import re
from collections.abc import Iterable

from msgspec import Struct, field

#: Systems that Trivy knows and has no advisories for. `none` is one that it could not tell.
UNSUPPORTED = frozenset({"centos-stream", "fedora", "none", "opensuse"})
#: By family, releases whose end of life had passed when Trivy 0.69 came out.
_ENDED = {
    "alpine": r"3\.1?[0-9]",
    "centos": r"[3-8]",
    "debian": r"[7-9]|10",
    "ubuntu": r"(?:1[2468]|20)\.04",
}
#: A `name@version` of Seal's or Root's. Trivy never marks a system that these keep patched.
_REBUILT = re.compile(r"(?i)\Aseal-|\.root\.io|-r[0-9]007[0-9]")


class System(Struct, rename="pascal"):
    """The report's `Metadata.OS`."""

    family: str = ""
    name: str = ""
    ended: bool = field(default=False, name="EOSL")
    #: Either of these means that somebody supports it for longer.
    extended: bool = field(default=False, name="extended")
    supplier: str = ""

    def __str__(self) -> str:
        return f"{self.family} {self.name}".strip() or "unknown"


def sign_of_no_scan(system: System, packages: Iterable[str]) -> str:
    """Say how a report with a result for this system shows that it is no scan, or return "".

    `packages` are those of that result, as `name@version`.
    """
    if system.family in UNSUPPORTED:
        return f"a scan leaves out the system {str(system)[:100]!r}, for which it has no advisories"
    if system.ended or system.extended or system.supplier or system.family not in _ENDED:
        return ""
    has_ended = re.match(rf"(?:{_ENDED[system.family]})(?:\.|\Z)", system.name)
    if not has_ended or any(map(_REBUILT.search, packages)):
        return ""
    return f"a scan would have marked {str(system)[:100]!r} as past its end of life"
