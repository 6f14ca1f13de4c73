"""Installs SeaweedFS, the tests' S3 server, from conda-forge: install_seaweedfs.py FOLDER"""

import asyncio
import shutil
import subprocess
import sys

PACKAGE = "seaweedfs"


async def with_rattler(folder: str) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [PACKAGE], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


def main(folder: str) -> None:
    if shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", PACKAGE], check=True)
    else:
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "py-rattler"], check=True)
        asyncio.run(with_rattler(folder))


if __name__ == "__main__":
    main(sys.argv[1])
