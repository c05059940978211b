from forxa.sources.urls import get_mirror_path


def test_mirror_path_drops_credentials_and_parent_segments():
    assert str(get_mirror_path("https://user:secret@example.org/../a//b.txt?v=1/2")) == "example.org/a/v%3D1%2F2/b.txt"
