"""Writes, signs and publishes small packages."""

from policykit.api.packaging import build_package, pull_packages, push_package
from policykit.core import signing
from policykit.core.files import write_files
from policykit.packages.bundle import open_archive, seal
from policykit.packages.model import Package

KEY = signing.new_key()
TRUSTED = [KEY.public_key()]


def rule(body, id="own-rule", package="own"):
    return f"# METADATA\n# custom:\n#   id: {id}\npackage {package}\n\n{body}\n"


def nothing_named(name):
    body = f'deny contains "a bad name" if input.review.object.metadata.name == "{name}"'
    return {"manifest/names.rego": rule(body, "bad-name")}


def files(more=None, name="acme", version="1.0.0", manifest=""):
    texts = {"package.toml": f'name = "{name}"\nversion = "{version}"\n{manifest}'}
    texts |= nothing_named("bad") if more is None else more
    return {path: t.encode() if isinstance(t, str) else t for path, t in texts.items()}


def archive(*arguments, key=KEY, **options):
    return seal(Package.of(files(*arguments, **options)), key)


def loaded(*arguments, **options):
    return open_archive(archive(*arguments, **options), TRUSTED).rules


def key_files(directory):
    pair = {"own.key": signing.private_pem(KEY), "own.pub": signing.public_pem(TRUSTED[0])}
    return write_files(directory, pair)


def built(directory, more=None, manifest="", **options):
    write_files(directory / "source", files(more, manifest=manifest))
    options = {"checkov": False, "out": directory, **options}
    return build_package(directory / "source", key_files(directory)[0], **options)


def pushed(directory, content, registry=None):
    (file := directory / "pushed.tar.gz").write_bytes(content)
    return push_package(file, registry or directory / "registry")


def locked(directory, *arguments, **options):
    """Pushes and pulls a package, and gives the options with which a command loads it."""
    package, _ = pushed(directory, archive(*arguments, **options))
    lock, trust = directory / "policykit.lock", key_files(directory)[1]
    pull_packages(str(package.rules), registry=directory / "registry", trust=[trust], lock=lock)
    return "--package", package.name, "--lock", lock, "--trust", trust


def infrastructure(tool, path="infra", more=""):
    return (
        f'[[infrastructure]]\nname = "a"\ncloud = "aws"\ntool = "{tool}"\npath = "{path}"\n{more}'
    )
