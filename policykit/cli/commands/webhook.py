"""Prints the Kubernetes manifests that make the hook a cluster's validating webhook.

What follows `--` is given to `policykit serve`.

examples:
  policykit webhook --image IMAGE --ca-file ca.crt -- --mode warn | kubectl apply -f -
  policykit webhook --url https://hook.example:8443 --ca-file ca.crt
  policykit webhook --api-server
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from policykit.admission.webhook import Webhook, api_server_files
from policykit.api.hooking import webhook_manifests
from policykit.cli import options
from policykit.cli.console import show_json
from policykit.core.errors import error
from policykit.core.published import Data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(wrapped=())
    parser.add_argument("--image", help="run the hook in the cluster, from this image")
    parser.add_argument("--url", help="the hook runs elsewhere: print only the configuration")
    help = "the authority that signed the hook's certificate"
    parser.add_argument("--ca-file", metavar="FILE", type=Path, help=help)
    help = "the hook's own, which it is not asked about (default: policykit)"
    parser.add_argument("--namespace", default="policykit", help=help)
    help = "another namespace that it is not asked about"
    parser.add_argument("--exempt", metavar="NAMESPACE", action="append", default=[], help=help)
    parser.add_argument("--rules-from", metavar="CONFIGMAP", help="mount these rule files")
    help = "keep the log there, and run two replicas (default: one, with a volume)"
    parser.add_argument("--postgres", metavar="URL", help=help)
    help = "what the API server presents (default: certificate)"
    parser.add_argument(
        "--auth", choices=["certificate", "token"], default="certificate", help=help
    )
    help = "print the two files that make the API server present it, in place of the manifests"
    parser.add_argument("--api-server", action="store_true", help=help)
    options.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    given = vars(arguments) | {"arguments": arguments.wrapped}
    hook = Webhook(**{name: given[name] for name in Webhook.__struct_fields__})
    if arguments.api_server:
        files = api_server_files(hook)
        if arguments.format == "json":
            show_json({"files": [{"path": path, "content": files[path]} for path in files]})
        else:
            _show_yaml(files.items())
        return 0
    if arguments.ca_file is None:
        help = "name the authority that signed it with `--ca-file`"
        raise error("the API server must be told to trust the hook's certificate", help=help)
    found = webhook_manifests(hook, arguments.ca_file)
    if arguments.format == "json":
        show_json({"manifests": found})
    else:
        _show_yaml((manifest["kind"], manifest) for manifest in found)
    return 0


def _show_yaml(documents: Iterable[tuple[str, Data]]) -> None:
    import yaml

    for title, document in documents:
        print(f"---\n# {title}\n{yaml.safe_dump(document, sort_keys=False)}", end="")
