"""Each install's credentials, which are kept apart from the database."""

from pathlib import Path
from urllib.parse import quote

from policykit.core.document import Located
from policykit.core.errors import PolicykitError, error
from policykit.core.files import read_source
from policykit.core.toml_reader import read_toml


def file_name(install: str) -> str:
    """A name of the install's own, which leads into no other directory."""
    return quote(install, safe="").replace(".", "%2E")


def read_credentials(directory: Path, install: str) -> dict[str, str]:
    """The environment variables in `INSTALL.toml`. No error quotes the file."""
    path = directory / f"{file_name(install)}.toml"
    if not path.exists():
        help = f"write its environment variables to {path}"
        raise error(f"there are no credentials for `{install}`", help=help)
    source = read_source(path)
    try:
        table = read_toml(source)
    except PolicykitError as cause:
        line = span.line if (span := cause.problems[0].span) else 1
        raise error(f"{path}:{line}: invalid TOML", help='write NAME = "value"') from None
    credentials = {}
    for key, value in table.entries:
        if not (isinstance(value, Located) and isinstance(value.value, str)):
            raise error(f"{path}:{key.span.line}: `{key.value}` must be a string")
        credentials[str(key.value)] = value.value
    return credentials
