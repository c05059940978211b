import io
import tarfile

from support import run_expecting_error, run_forxa


def test_unpack_writes_only_output_path_and_reports_bad_input(tmp_path):
    archive_path, output_path = tmp_path / "a.tar.gz", tmp_path / "output/a.txt"
    with tarfile.open(archive_path, "w:gz") as tar_file:
        entry = tarfile.TarInfo("../outside.txt")
        entry.size = 7
        tar_file.addfile(entry, io.BytesIO(b"content"))
    run_forxa("unpack", archive_path, "../outside.txt", "--out", output_path)
    assert [path.read_text() for path in tmp_path.rglob("*.txt")] == ["content"]
    assert "it contains ../outside.txt" in run_expecting_error("unpack", archive_path, "other", "--out", tmp_path / "b")
    assert "not a tar or zip archive" in run_expecting_error("unpack", output_path, "other", "--out", tmp_path / "b")
