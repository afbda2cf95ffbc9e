"""The named sets. Downloads go to a server that the test runs on loopback."""

import gzip
import hashlib
import http.server
import io
import tarfile
import threading

import numpy as np
import pytest
from test_data_readers import idx

import volleylab as vl
from volleylab.cli import main
from volleylab.datasets import named

IMAGES = np.random.default_rng(0).integers(0, 256, (200, 28, 28), np.uint8)
CONTENTS = [gzip.compress(idx(array)) for array in (IMAGES, np.arange(200) % 10) * 2]


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        _, mood, file = self.path.split("/")
        content = CONTENTS[named.FILES.index(file.removesuffix(".gz"))]
        self.server.requests += 1
        self.send_response(404 if mood == "gone" or (mood == "flaky" and self.server.requests % 3) else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write({"cut": content[:99], "wrong": content[::-1]}.get(mood, content))

    def log_message(self, *args):
        pass


@pytest.fixture
def mirrors(monkeypatch, tmp_path):
    """An empty machine, and a function that sets MNIST's mirrors."""
    monkeypatch.setenv("VOLLEYLAB_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(named, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setitem(named.MD5, "mnist", [hashlib.md5(content).hexdigest() for content in CONTENTS])
    with http.server.HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def use(*moods):
            monkeypatch.setitem(
                named.MIRRORS, "mnist", [f"http://127.0.0.1:{server.server_port}/{m}/" for m in moods]
            )

        use("good")
        yield use
        server.shutdown()


def test_the_default_is_the_sample_until_mnist_is_downloaded(mirrors, capsys):
    assert vl.datasets.load()[0].name == "mnist-sample"
    with pytest.raises(vl.InputError, match="volleylab download mnist"):
        vl.datasets.load("mnist")
    mirrors("gone", "wrong", "good")
    assert main(["download", "mnist"]) == 0
    assert "data" in capsys.readouterr().out
    for _ in "fresh", "cached":
        train, _ = vl.datasets.load()
        assert train.name == "mnist"
        np.testing.assert_array_equal(train.images, IMAGES)
        train.images[:] = 0


@pytest.mark.parametrize("mood", ["gone", "cut", "wrong"])
def test_a_failed_download_leaves_nothing(mood, mirrors, tmp_path):
    mirrors(mood)
    with pytest.raises(vl.InputError, match="Could not download train-images"):
        vl.datasets.download("mnist")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_download_is_tried_again_and_can_be_shared(mirrors):
    mirrors("flaky")
    assert [path.stat().st_mode & 0o044 for path in vl.datasets.download("mnist").iterdir()] == [0o044] * 4


def test_cifar10_is_read_from_its_archive(mirrors, tmp_path):
    records = np.random.default_rng(0).integers(10, size=(6, 4, 3073), dtype=np.uint8)
    (tmp_path / "data" / "cifar10").mkdir(parents=True)
    with tarfile.open(tmp_path / "data" / "cifar10" / "cifar-10-binary.tar.gz", "w:gz") as archive:
        for number in 3, 5, 0, 2, 1, 4:
            name = "test_batch" if number == 5 else f"data_batch_{number + 1}"
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}.bin")
            member.size = records[number].size
            archive.addfile(member, io.BytesIO(records[number].tobytes()))
    train, test = vl.datasets.load("cifar10")
    assert (len(train), str(train.layout)) == (20, "32x32x3")
    green = train.layout.view(train.images)[..., 1].reshape(5, 4, 1024)
    np.testing.assert_array_equal(green, records[:5, :, 1025:2049])
    assert test.labels.tolist() == [named.CIFAR_CLASSES[label] for label in records[5, :, 0]]


def test_an_interrupted_download_goes_on_later(mirrors, tmp_path):
    def interrupt(file, done, total):
        if file.startswith("t10k"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vl.datasets.download("mnist", interrupt)
    assert not vl.datasets.on_disk("mnist")
    assert len(list((tmp_path / "data" / "mnist").iterdir())) == 2
    seen = []
    vl.datasets.download("mnist", lambda *report: seen.append(report))
    assert seen[0] == (f"{named.FILES[2]}.gz", 1 << 16, len(CONTENTS[2]))
    assert vl.datasets.on_disk("mnist")


def test_a_read_only_data_folder_sends_downloads_to_the_cache(mirrors, monkeypatch, tmp_path):
    monkeypatch.setattr(named, "_writable", lambda folder: False)
    assert vl.datasets.download("mnist") == tmp_path / "cache" / "mnist"
    assert len(vl.datasets.load("mnist")[0]) == 200


def test_a_damaged_or_unwritable_cache_only_costs_time(mirrors, tmp_path, digits):
    (tmp_path / "cache").touch()
    np.testing.assert_array_equal(vl.datasets.load("digits")[0].images, digits[0].images)
    (tmp_path / "cache").unlink()
    vl.datasets.load("digits")
    [cached] = (tmp_path / "cache").rglob("*.npy")
    cached.write_bytes(cached.read_bytes()[:999])
    np.testing.assert_array_equal(vl.datasets.load("digits")[0].images, digits[0].images)


def test_the_sample_is_shuffled_and_balanced(sample):
    assert [np.bincount(part.labels).tolist() for part in sample] == [[400] * 10, [100] * 10]
    assert all(len(set(part.labels[:20])) >= 7 for part in sample)


def test_mnist_is_whole_and_in_its_own_order(mnist):
    assert hashlib.md5(idx(mnist[0].images)).hexdigest() == "6bbc9ace898e44ae57da46a324031adb"
    assert hashlib.md5(idx(mnist[1].labels)).hexdigest() == "27ae3e4e09519cfbb04c329615203637"
