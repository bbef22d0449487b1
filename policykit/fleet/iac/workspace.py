"""Runs a tool on a copy of its source, with one install's credentials and state."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from policykit.core.errors import error
from policykit.fleet.iac.model import Site

TIMEOUT_SECONDS = 3600
_SAID = 600
# What a tool needs to start and to reach its cloud. None of it is a cloud's credential.
_INHERITED = (
    *("PATH", "LANG", "SYSTEMROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "TF_CLI_CONFIG_FILE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
_FIXED = {"AWS_EC2_METADATA_DISABLED": "true", "CHECKPOINT_DISABLE": "1"}


class Workspace(Struct, frozen=True):
    site: Site
    program: str
    root: Path

    @property
    def source(self) -> Path:
        return self.root / "source"

    @property
    def plan_file(self) -> Path:
        return self.root / "plan"

    def plan_digest(self) -> str:
        return _digest(self.plan_file) if self.plan_file.exists() else ""

    def require_plan(self, digest: str) -> None:
        if self.plan_digest() != digest:
            raise error("the plan file has changed since it was judged")

    def run(self, arguments: Sequence[str], environment: Mapping[str, str]) -> bytes:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # A home of its own hides the operator's `~/.aws`, `~/.azure` and `~/.config/gcloud`.
        homes = dict.fromkeys(("HOME", "USERPROFILE", "APPDATA"), str(self.root / "home"))
        what = f"`{Path(self.program).name} {arguments[0]}`"
        try:
            result = subprocess.run(
                [self.program, *arguments],
                cwd=self.source,
                env={**inherited, **environment, **_FIXED, **homes, **self.site.credentials},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise error(f"{what} took more than {TIMEOUT_SECONDS} seconds") from None
        except (OSError, ValueError) as cause:
            raise error(f"{what} could not be started: {cause}") from None
        if result.returncode:
            # Masked before it is cut, so that no half of a secret is left.
            said = " ".join(str(self.site.failure(result.stderr.decode(errors="replace"))).split())
            raise error(f"{what} exited with status {result.returncode}: {said[:_SAID]}")
        return result.stdout


@contextmanager
def workspace(site: Site, program: str) -> Iterator[Workspace]:
    path = _pinned(site, program)
    with TemporaryDirectory(prefix="policykit-") as scratch:
        place = Workspace(site, path, Path(scratch))
        try:
            site.states.mkdir(0o700, parents=True, exist_ok=True)
            site.state.mkdir(0o700, parents=True, exist_ok=True)
            (place.root / "home").mkdir()
            source = site.source if site.source.is_dir() else site.source.parent
            shutil.copytree(source, place.source, copy_function=shutil.copyfile)
            place.source.chmod(0o700)
        except OSError as cause:
            raise error(f"cannot prepare to run `{program}`: {cause}") from None
        yield place


def _pinned(site: Site, program: str) -> str:
    if (found := shutil.which(program)) is None:
        raise error(f"`{site.package}` needs `{program}`, which is not on the path")
    pins = site.infrastructure.sha256
    if pins and (digest := _digest(Path(found))) not in pins:
        message = f"{found} has the digest {digest}, which `{site.package}` does not pin"
        raise error(message, help="install the version that the package was built for")
    return str(Path(found).absolute())


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
