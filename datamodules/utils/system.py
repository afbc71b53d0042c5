"""The operating systems that nodulebench runs on."""

import platform
import sys

from datamodules.utils.errors import InputError


def require_supported_system() -> None:
    """Jobs are forked, and rely on POSIX signals and file locks."""
    if sys.platform in ("win32", "cygwin") or platform.system() == "Windows":
        raise InputError(
            "nodulebench does not run on Windows itself. Install it in Linux, such as under WSL 2."
        )
