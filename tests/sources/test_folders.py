import os

import cv2
import numpy as np
import pytest

from edge_shape.errors import InputError
from edge_shape.sources.folders import is_picture, list_files
from edge_shape.sources.video import Video


def test_a_folder_gives_its_pictures_and_videos_by_name(tmp_path):
    wanted = ["a.JPG", "b/c.png", "d.Mp4", "e.heic", "f.ts"]
    for name in [*wanted, "a.pts", "._a.JPG", ".cache/x.png", "Thumbs.db"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert list_files([tmp_path]) == [tmp_path / name for name in wanted]


def test_a_folder_with_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no pictures or videos"):
        list_files([tmp_path])


def test_a_picture_without_an_extension_is_known_by_its_content(tmp_path):
    (tmp_path / "photo").write_bytes(cv2.imencode(".png", np.zeros((4, 4), np.uint8))[1])
    (tmp_path / "clip").write_bytes(b"GIF89a\4\0\4\0\0\0\0,\0\0\0\0\4\0\4\0\0\2")
    assert is_picture(tmp_path / "photo")
    assert not is_picture(tmp_path / "clip")
    assert not is_picture(tmp_path / "missing")


def test_a_closed_subfolder_is_listed_so_that_it_is_named(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):
        if folder.name == "lost+found":
            raise PermissionError
        return real(folder)

    (tmp_path / "lost+found").mkdir()
    (tmp_path / "z.png").touch()
    monkeypatch.setattr(os, "scandir", scandir)
    assert list_files([tmp_path]) == [tmp_path / "lost+found", tmp_path / "z.png"]
    with pytest.raises(InputError, match="found: "):
        Video(tmp_path / "lost+found")
