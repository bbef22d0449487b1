"""Starts, builds, publishes and fetches signed packages of rules, promises and infrastructure.

examples:
  policykit package init baseline
  policykit package build baseline --key security.key
  policykit package push baseline-0.1.0.tar.gz --registry oci://registry.example.com/policies
  policykit package pull baseline@0.1.0 --trust security.pub      # writes policykit.lock
  policykit check app/ --package baseline --trust security.pub
  policykit package verify --trust security.pub                   # or name an archive
  policykit package list                                          # or NAME, for its versions
"""

import argparse
from pathlib import Path

from policykit.api import packaging
from policykit.checks.packages import package_names
from policykit.checks.rules.selection import Engine
from policykit.cli import options
from policykit.cli.console import show_json, show_lines, style
from policykit.core.errors import PolicykitError, error
from policykit.core.published import Data, finding_data
from policykit.output.diagnostics import findings_lines
from policykit.packages.directory import read_package
from policykit.packages.lock import Lock
from policykit.packages.locking import DEFAULT_LOCK
from policykit.packages.model import Package
from policykit.packages.registry import DEFAULT_REGISTRY, REGISTRY_VARIABLE
from policykit.packages.trust import trusted_keys

_OPTIONS = {
    "init": ("name",),
    "build": ("key", "out", "strict", "no_checkov", "engine"),
    "push": ("registry",),
    "pull": ("registry", "trust", "key", "lock"),
    "verify": ("trust", "key", "lock", "digest"),
    "list": ("registry", "lock"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "default: list"
    parser.add_argument("action", nargs="?", choices=list(_OPTIONS), default="list", help=help)
    help = "a directory, an archive, or NAME[@VERSION]"
    parser.add_argument("targets", metavar="PACKAGE", nargs="*", help=help)
    options.add_format(parser)
    parser.add_argument("--name", help="init: the package's name (default: the directory's)")
    group = parser.add_argument_group("build")
    help = "the key to sign with (default: policykit.key); for pull and verify, one to trust"
    group.add_argument("--key", metavar="FILE", help=help)
    help = "a directory, or a file ending in .tar.gz (default: the current directory)"
    group.add_argument("--out", metavar="PATH", help=help)
    group.add_argument("--strict", action="store_true", help="also fail if a step is undecided")
    group.add_argument("--no-checkov", action="store_true", help="leave that step undecided")
    help = "what runs the rules (default: embedded, then the real program for what that lacks)"
    group.add_argument("--engine", choices=list(map(str, Engine)), help=help)
    group = parser.add_argument_group("push, pull, verify and list")
    help = f"a directory or oci://HOST/PATH (default: ${REGISTRY_VARIABLE}, or {DEFAULT_REGISTRY})"
    group.add_argument("--registry", metavar="DIR-or-URL", help=help)
    options.add_trust(group)
    group.add_argument("--digest", help="verify: the digest that an archive must have")


def run(arguments: argparse.Namespace) -> int:
    action = arguments.action
    others = {name for names in _OPTIONS.values() for name in names} - {*_OPTIONS[action]}
    for name in (name for name in sorted(others) if getattr(arguments, name)):
        raise error(f"`package {action}` does not take `--{name.replace('_', '-')}`")
    if arguments.targets[1:] and action not in ("pull", "verify"):
        raise error(f"`package {action}` takes one package")
    acts = dict(zip(_OPTIONS, (_init, _build, _push, _pull, _verify, _list), strict=True))
    return acts[action](arguments)


def _target(arguments: argparse.Namespace, default: str = "") -> str:
    return str(arguments.targets[0]) if arguments.targets else default


def _trust(arguments: argparse.Namespace) -> list[str]:
    return [*arguments.trust, *filter(None, [arguments.key])]


def _init(arguments: argparse.Namespace) -> int:
    files = list(map(str, packaging.init_package(_target(arguments, "."), arguments.name)))
    return _show(arguments, {"files": files}, [f"wrote {file}" for file in files])


def _build(arguments: argparse.Namespace) -> int:
    if not Path(key := arguments.key or "policykit.key").exists():
        help = "name a private key with `--key`; `policykit keygen` makes one"
        raise error(f"there is no key at {key}", help=help)
    built = packaging.build_package(
        _target(arguments, "."),
        key,
        out=arguments.out or ".",
        engine=Engine(arguments.engine or Engine.AUTO),
        checkov=not arguments.no_checkov,
        strict=arguments.strict,
    )
    package = built.package
    data = {
        "package": package and _data(package),
        "file": built.file and str(built.file),
        "scans": built.scans,
        "findings": list(map(finding_data, built.findings)),
    }
    if arguments.format != "json":
        show_lines(findings_lines(built.findings, style(), verbose=False))
    lines = [f"{step}: {outcome}" for step, outcome in built.scans.items()]
    lines.append(f"wrote {built.file} ({package.digest})" if package else "nothing was written")
    return _show(arguments, data, lines, status=0 if package else 1)


def _push(arguments: argparse.Namespace) -> int:
    if not arguments.targets:
        raise error("name the archive that `policykit package build` wrote")
    package, is_new = packaging.push_package(_target(arguments), arguments.registry)
    line = f"{'pushed' if is_new else 'the registry already has'} {_line(package)}"
    return _show(arguments, {"package": _data(package), "pushed": is_new}, [line])


def _pull(arguments: argparse.Namespace) -> int:
    packages = packaging.pull_packages(
        *arguments.targets,
        registry=arguments.registry,
        trust=_trust(arguments),
        lock=arguments.lock or DEFAULT_LOCK,
    )
    lines = [f"locked {_line(package)}" for package in packages]
    return _show(arguments, {"packages": list(map(_data, packages))}, lines)


def _verify(arguments: argparse.Namespace) -> int:
    lock, keys = Lock(arguments.lock or Path(DEFAULT_LOCK)), trusted_keys(_trust(arguments))
    if not (targets := arguments.targets or list(lock.entries)):
        raise error(f"{lock.path} lists no package", help="name an archive")
    for target in targets:
        if not (Path(target).is_file() or (target in lock.entries and not arguments.digest)):
            raise error(f"{target} is no archive" + ("" if arguments.digest else ", nor locked"))
    verified, refused = [], []
    for target in targets:
        try:
            if Path(target).is_file():
                verified.append(
                    packaging.verify_package(target, _trust(arguments), arguments.digest)
                )
            else:
                verified.append(lock.load(target, keys))
        except PolicykitError as cause:
            refused.append({"target": target, "reason": str(cause)})
    lines = [f"refused: {one['reason']}" for one in refused]
    for package in verified:
        lines += [f"verified {_line(package)}", f"  signed by {package.signer}"]
        lines += [f"  {step}: {outcome}" for step, outcome in package.scans.items()]
    data = {"packages": list(map(_data, verified)), "refused": refused}
    return _show(arguments, data, lines, status=1 if refused else 0)


def _list(arguments: argparse.Namespace) -> int:
    rows: list[tuple[str, str, str, str | None]]
    if name := _target(arguments):
        versions = packaging.published_versions(name, arguments.registry)
        rows = [(name, version, "registry", None) for version in versions]
    elif arguments.registry:
        raise error("name the package whose versions you want from the registry")
    else:
        locked = Lock(arguments.lock or Path(DEFAULT_LOCK)).entries.values()
        rows = [(p.name, p.version, "shipped", None) for p in map(read_package, package_names())]
        rows += [(entry.name, entry.version, "locked", entry.digest) for entry in locked]
    keys = ("name", "version", "source", "digest")
    data = {"packages": [dict(zip(keys, row, strict=True)) for row in rows]}
    lines = [" ".join(filter(None, [f"{row[0]}@{row[1]}", *row[2:]])) for row in rows]
    return _show(arguments, data, lines or [f"the registry has no `{name}`"])


def _show(arguments: argparse.Namespace, data: Data, lines: list[str], status: int = 0) -> int:
    if arguments.format == "json":
        show_json(data)
    else:
        show_lines(map(style(), lines))
    return status


def _data(package: Package) -> Data:
    keys = ("name", "version", "digest", "signer", "scans")
    return {key: getattr(package, key) for key in keys}


def _line(package: Package) -> str:
    return f"{package.rules} ({package.digest})"
