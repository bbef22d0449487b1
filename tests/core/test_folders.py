import os

import pytest

from policykit.core.errors import PolicykitError
from policykit.core.folders import files_under


def names(root, **options):
    return [path.relative_to(root).as_posix() for path in files_under(root, **options)]


def test_each_directory_is_entered_once_and_by_its_own_name(tmp_path):
    for name in ("root/real/a", "outside/b", "root/.hidden/c", "root/lost+found/d"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    root = tmp_path / "root"
    links = {"alias": "real", "out": "../outside", "real/up": "..", "loop": "loop", "gone": "none"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert names(root, hidden=False) == ["gone", "loop", "out/b", "real/a"]
    assert names(root)[0] == ".hidden/c"


def test_a_directory_that_cannot_be_listed_is_never_passed_over(tmp_path, monkeypatch):
    def scandir(path, usual=os.scandir):
        if path.name == "closed":
            raise PermissionError(13, "Permission denied")
        return usual(path)

    (tmp_path / "closed").mkdir()
    (tmp_path / "open").touch()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)  # Root may list anything.
        with pytest.raises(PolicykitError, match="closed: Permission denied"):
            files_under(tmp_path)
        assert names(tmp_path, strict=False) == ["closed", "open"]
