"""Builds the library, its glue and the program into the wheel."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Native(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        built = root / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
        glue = ["-O2", "-shared", "-fPIC", "-Iinclude", "bindings/python/stook/_glue.c", f"-L{built}", "-lstook"]
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=root, check=True)
        subprocess.run(
            [*shlex.split(os.environ.get("CC", "cc")), *glue, "-o", built / "libstook_glue.so"], cwd=root, check=True
        )
        libraries = {"libstook.so": "libstook.so.1", "libstook_glue.so": "libstook_glue.so"}
        libraries |= {name: name for name in ["libstook_lance.so"] if (built / name).exists()}
        # An editable install has the package in the checkout.
        for name, own in libraries.items():
            if version == "editable":
                (link := root / "bindings/python/stook" / own).unlink(missing_ok=True)
                link.symlink_to(built / name)
            else:
                build_data["force_include"][str(built / name)] = f"stook/{own}"
        build_data["shared_scripts"][str(built / "stook")] = "stook"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
