"""Tests the CUDA kernels on a real card, and times them beside PyTorch: check.py [tests]"""

import os
import shutil
import subprocess
import sys

# The bundle's own library, whatever the shell says.
if os.path.isdir(os.path.join(os.path.dirname(__file__), "stook")):
    os.environ.pop("STOOK_LIBRARY_DIR", None)

import exactness  # noqa: E402
import speed  # noqa: E402


def main(only_tests: bool) -> None:
    exactness.run(is_small=only_tests)
    print("The tests pass.", flush=True)
    if only_tests:
        return
    for tool in ["memcheck", "racecheck"]:
        if sanitizer := shutil.which("compute-sanitizer"):
            subprocess.run(
                [sanitizer, f"--tool={tool}", "--error-exitcode=1", sys.executable, __file__, "tests"], check=True
            )
        else:
            print(f"{tool} is left out, since there is no compute-sanitizer.")
    speed.run()


if __name__ == "__main__":
    main(sys.argv[1:] == ["tests"])
