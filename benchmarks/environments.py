"""Environments of their own, for peers whose pins do not fit ours. Each is made the first time it is needed."""

import hashlib
import subprocess
import venv
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Environment:
    parent: Path
    requirements: tuple

    @property
    def folder(self):
        return self.parent / "environments" / hashlib.sha256(" ".join(self.requirements).encode()).hexdigest()[:8]

    @property
    def python(self):
        return self.folder / "bin" / "python"

    def create(self):
        # The mark comes last, so that an interrupted install starts again.
        if not (mark := self.folder / "installed").exists():
            venv.create(self.folder, clear=True, symlinks=True, with_pip=True)
            subprocess.run([self.python, "-m", "pip", "install", "--quiet", *self.requirements], check=True)
            mark.write_text("\n".join(self.requirements))
