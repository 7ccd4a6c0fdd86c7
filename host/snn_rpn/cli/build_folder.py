"""Keeps a build from replacing what no build wrote."""

from pathlib import Path

from snn_rpn.output import keep_apart, require_folder, require_ours


def require_own_build(folder: Path, config_path: Path | None = None) -> None:
    """A build is known by its report, and may be repeated from the configuration that it saved."""
    require_folder(folder)
    report, config = folder / "report.json", folder / "config.toml"
    if not (report.is_file() and b'"cycles_per_event"' in report.read_bytes()):
        keep_apart([config], [config_path])
        require_ours([report, config, folder / "top.bit", folder / "top.bin"], lambda _: False)
        if not (folder / "project/top.il").is_file():  # which even a build that failed has left
            require_ours(sorted(folder.glob("project/*")), lambda _: False)
