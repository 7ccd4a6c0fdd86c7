"""Finds the open 7-series tools, which pip does not have, and fetches Debian's into a folder of our own."""

import gzip
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from platform import freedesktop_os_release
from tempfile import TemporaryDirectory

from snn_rpn_boards.tools import ToolError, cache_root, progress, run_program
from snn_rpn_model.spec.errors import UserError

NEXTPNR = "nextpnr-himbaechel-xilinx"
PROGRAMS = (NEXTPNR, "xc7frames2bit", "bitread")
PACKAGES = (NEXTPNR, "prjxray", "prjxray-database")
HOW_TO_GET = f"on Debian, `snn-rpn fetch xilinx` gets them, and elsewhere put {', '.join(PROGRAMS)} on the PATH"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
DATABASES, CHIPS = Path("usr/share/prjxray/database"), Path("usr/share/nextpnr/himbaechel/xilinx")


@dataclass(frozen=True)
class Toolbox:
    command: Callable[[str], list[str | Path]]  # that starts a program
    database: Path  # Project X-Ray's, of the Artix-7
    chips: Path | None = None  # nextpnr's databases, if it would not find them
    variables: dict[str, str] = field(default_factory=dict)

    def run(self, program: str, *arguments: str, folder: Path) -> str:
        return run_program(program, [*self.command(program), *arguments], folder, self.variables)

    def chip_options(self, die: str) -> list[str]:
        return ["--chipdb", str(self.chips / f"chipdb-{die}.bin")] if self.chips else []

    def versions(self) -> dict[str, str]:
        """Project X-Ray does not know its own version, but Debian's changelog does."""
        changelog = self.database.parent.parent.parent / "doc/prjxray-database/changelog.Debian.gz"
        texts = {
            NEXTPNR: self.run(NEXTPNR, "--version", folder=self.database),
            "prjxray": gzip.decompress(changelog.read_bytes()).decode() if changelog.exists() else "",
        }
        found = {name: re.search(r"\((?:Version )?(.+?)\)", text) for name, text in texts.items()}
        return {name: version[1] if version else "unknown" for name, version in found.items()}


def find() -> Toolbox | None:
    """Those on the PATH, or else those that were fetched."""
    if all(map(shutil.which, PROGRAMS)):
        database = Path(os.environ.get("PRJXRAY_DB_DIR") or "/" / DATABASES, "artix7").resolve()
        if not database.is_dir():
            raise UserError(f"Project X-Ray's database is not in {database.parent}; set PRJXRAY_DB_DIR to its folder")
        chips = os.environ.get("CHIPDB")
        return Toolbox(lambda program: [program], database, Path(chips).resolve() if chips else None)
    return _unpacked(fetched_folder()) if fetched_folder().exists() else None


def fetched_folder() -> Path:
    return cache_root() / "xilinx-tools"


def _unpacked(root: Path) -> Toolbox:
    """The programs need a newer C library than the system may have, so they start through the loader of their own."""
    loader = next(root.glob("usr/lib/*/ld-linux*.so.*"))
    start: list[str | Path] = [loader, "--library-path", loader.parent]
    python = {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": ""}  # nextpnr has one inside
    return Toolbox(
        lambda program: [*start, root / "usr/bin" / program], root / DATABASES / "artix7", root / CHIPS, python
    )


def fetch() -> Toolbox:
    """Unpacks Debian unstable's packages, from apt's own mirror and checked against Debian's keys. Needs no root."""
    if not (shutil.which("apt-get") and KEYRING.exists()):
        raise UserError(f"fetching needs Debian's apt-get and keys; elsewhere, put {', '.join(PROGRAMS)} on the PATH")
    target = fetched_folder()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as scratch:
        folder, root = Path(scratch), Path(scratch, "root")
        with progress("Downloading"):
            _download(folder)
        with progress("Unpacking"):
            for package in sorted(folder.glob("archives/*.deb")):
                run_program("dpkg-deb", ["dpkg-deb", "--extract", package, root], folder)
        _unpacked(root).versions()  # an earlier copy stays unless this one runs
        if target.exists():
            target.rename(folder / "earlier")
        root.rename(target)
    return _unpacked(target)


def _download(folder: Path) -> None:
    """With an apt whose lists, cache and record of installed packages are all in `folder`, and that has no hooks."""
    for name in ("lists/partial", "archives/partial", "no-parts"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success", "Post-Invoke-Stats")
    (folder / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    places = {"State": "", "State::status": "status", "Cache": "", "Etc::sourcelist": "sources.list"}
    places |= dict.fromkeys(("Etc::sourceparts", "Etc::preferences", "Etc::preferencesparts"), "no-parts")
    apt = ["apt-get", "-qq", "-c", "apt.conf", "-o", "APT::Default-Release="]
    apt += [f"-oDir::{name}={folder / place}" for name, place in places.items()]

    failure = UserError("apt's sources have no mirror of Debian's main archive")
    for mirror in _mirrors(folder):
        (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} unstable main\n")
        try:
            run_program("apt-get", [*apt, "--error-on=any", "update"], folder)
        except ToolError as error:  # another vendor's archive may be named like Debian's
            failure = error
        else:
            run_program("apt-get", [*apt, "install", "--download-only", "--no-install-recommends", *PACKAGES], folder)
            return
    raise failure


def _mirrors(folder: Path) -> list[str]:
    """Those that serve this system's own release."""
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)", "Component: main"]
    releases = (freedesktop_os_release().get("VERSION_CODENAME"), "stable", "testing", "unstable", "sid")
    sources = (line.partition(" ") for line in run_program("apt-get", query, folder).splitlines())
    return list(dict.fromkeys(mirror for release, _, mirror in sources if release in releases))
