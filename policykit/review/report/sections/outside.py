"""Secrets, images and outside destinations, as far as the config shows them."""

from policykit.app.model import Component, Secret
from policykit.core.wording import counted, listed
from policykit.review.report.model import Body, Heading, Row
from policykit.review.report.subject import Subject
from policykit.review.report.writing import (
    aside,
    body,
    bullets,
    cell,
    code,
    paragraph,
    place,
    row,
    statement,
    table,
    wording,
)

_SECRETS = {"Secret": 48, "Its value": 20, "Copied into the cluster as": 32}
_IMAGES = {"Component": 32, "Image": 52, "Named by": 16}


def outside(subject: Subject) -> Body:
    app = subject.app
    sensitive = [each.name for each in app.inputs if each.sensitive]
    hosts = (
        row(
            code(host),
            paragraph(place(spans[0]), f" and {counted(more, 'other place')}" * bool(more)),
        )
        for host, spans in subject.hosts.items()
        for more in [len(spans) - 1]
    )
    return body(
        Heading("Secrets", "secrets"),
        table("Secrets", _SECRETS, map(_secret, app.secrets))
        or "This app asks you for no secrets. The answers about this install's secrets cover any "
        "that are later stored under its name.",
        f"These inputs are marked sensitive: {listed(sensitive, len(sensitive))}. An input is "
        "given to the vendor's control plane, and is not kept in your secret store."
        if sensitive
        else None,
        Heading("Images", "images"),
        table("Images", _IMAGES, (_image(each) for each in app.components if each.image))
        or "The app declares no image of its own.",
        aside("Charts, manifests and modules can pull other images."),
        Heading("Outside destinations", "destinations"),
        wording()["texts"]["destinations"],
        bullets(
            f"By its name, the {'optional ' * each.optional}component `{each.name}` {does}."
            for each, does in subject.senders
        ),
        table("Outside hosts", {"Host": 42, "Named at": 58}, hosts) or "The files name no host.",
    )


def _secret(secret: Secret) -> Row:
    given = "You give it" + ("" if secret.required else ", if you wish")
    copies = dict.fromkeys(f"{target.namespace}/{target.name}" for target in secret.synced_to)
    return row(
        cell(code(secret.name), statement(secret.description)),
        "Generated" if secret.auto_generate else given,
        cell(*map(code, copies)) if copies else "Not copied",
    )


def _image(component: Component) -> Row:
    by = "Digest" if "@sha256:" in component.image else "Tag"
    return row(code(component.name), code(component.image), by)
