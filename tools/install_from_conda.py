"""Installs packages from conda-forge: install_from_conda.py FOLDER PACKAGE..."""

import asyncio
import shutil
import subprocess
import sys


async def with_rattler(folder: str, packages: tuple[str, ...]) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


def main(folder: str, *packages: str) -> None:
    if shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages], check=True)
    else:
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "py-rattler"], check=True)
        asyncio.run(with_rattler(folder, packages))


if __name__ == "__main__":
    main(*sys.argv[1:])
