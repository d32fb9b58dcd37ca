"""Downloads, from a server on loopback that stands in for every publisher."""

import gzip
import hashlib
import lzma
import os
import pickle
import tarfile
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import io, sparse

from fairweave import InputError
from fairweave.datasets import _files, load_graph, load_images, load_mnist, load_table
from fairweave.datasets._planetoid import unpickle
from fairweave.datasets._public_images import crop_faces
from fairweave.datasets._sources import SOURCES, Source

PUPILS = b'school;sex;age;G1\n"GP";"F";18;5\n"GP";"M";16;9\n"MS";"F";17;7\n'


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """`files` holds bytes, or a function that answers. No source keeps its real address."""
    state = SimpleNamespace(files={}, asked=[], cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            answer = state.files.get(self.path[1:], lambda self: self.send_error(404))
            answer(self) if callable(answer) else self.send(answer, len(answer))

        def send(self, content, length):
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        for name, (url, _) in SOURCES.items():
            local = f"http://127.0.0.1:{running.server_port}/{url.rpartition('/')[2]}"
            sha256 = hashlib.sha256(PUPILS).hexdigest() if "student" in name else None
            monkeypatch.setitem(SOURCES, name, Source(local, sha256))
        monkeypatch.delenv("FAIRWEAVE_DATA", raising=False)
        monkeypatch.setenv("FAIRWEAVE_CACHE", str(state.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=running.serve_forever, args=(0.01,)).start()
        yield state
        running.shutdown()


def zipped(files):
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def students(content=PUPILS):
    inner = zipped({"student-mat.csv": content})
    return zipped({"__MACOSX/._student.zip": b"junk", "student.zip": inner})


def test_a_zip_in_a_zip_is_downloaded_once(server):
    server.files["student+performance.zip"] = students()
    for _ in range(2):
        X, groups, _ = load_table("student")
    assert groups.tolist() == ["F", "M", "F"]
    np.testing.assert_allclose(X, np.sqrt(1.5) * np.array([[1, -1], [-1, 1], [0, 0]]))
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda handler: handler.send_error(404), "status 404"),
        (lambda handler: handler.send_error(503), "status 503"),
        (lambda handler: None, "ConnectionError"),
        (lambda handler: handler.send(students()[:50], 9999), "failed"),
        (lambda handler: Event().wait(1), "Timeout"),
        (b"<html>Sign in</html>", "not a zip"),
        (zipped({"other.csv": b""}), "lacks student-mat.csv"),
        (students(PUPILS.replace(b"18", b"19")), "SHA-256"),
    ],
    ids=range(8),
)
def test_a_failure_is_named_and_leaves_nothing(server, monkeypatch, answer, cause):
    server.files["student+performance.zip"] = answer
    with monkeypatch.context() as patch:
        patch.setattr(_files, "TIMEOUT_SECONDS", 0.5 if cause == "Timeout" else 30)
        with pytest.raises(InputError, match=cause):
            load_table("Student")
    assert [path for path in server.cache.rglob("*") if path.is_file()] == []
    server.files["student+performance.zip"] = students()
    assert len(load_table("Student").X) == 3


def test_a_local_folder_is_checked_and_never_downloads(server, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRWEAVE_DATA", str(tmp_path))
    with pytest.raises(InputError, match="lacks 'student/student-mat"):
        load_table("Student")
    (tmp_path / "student").mkdir()
    (path := tmp_path / "student/student-mat.csv.xz").write_bytes(lzma.compress(PUPILS))
    assert len(load_table("Student").X) == 3
    path.write_bytes(lzma.compress(PUPILS[:-2]))
    with pytest.raises(InputError, match="SHA-256"):
        load_table("Student")
    assert path.exists()
    assert server.asked == []


def test_unknown_names_and_unpublished_files():
    with pytest.raises(InputError, match="Choose from Adult, Bank"):
        load_table("Iris")
    with pytest.raises(InputError, match="has no download"):
        load_graph("DrugNet")


def test_cora_comes_from_one_tar(server):
    files = {"cora.content": b"9\t0\t1\tA\n3\t1\t0\tB\n5\t1\t1\tA\n", "cora.cites": b"9\t5\n5\t9\n"}
    with tarfile.open(fileobj=(file := BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(f"cora/{name}")).size = len(content)
            archive.addfile(member, BytesIO(content))
    server.files["cora.tgz"] = file.getvalue()
    adjacency, X, groups = load_graph("Cora")
    assert np.argwhere(adjacency.toarray()).tolist() == [[0, 2], [2, 0]]
    assert (X.toarray().tolist(), groups.tolist()) == ([[0, 1], [1, 0], [1, 1]], list("ABA"))
    assert len(server.asked) == 1


@pytest.mark.parametrize("n_id_columns", [0, 1])
def test_a_college_keeps_its_complete_rows(server, n_id_columns):
    info = np.ones((3, 7), int)
    info[1, 4], info[2, 1] = 0, 2
    arrays = {
        "A": sparse.csc_array(1 - np.eye(3)),
        "local_info": np.c_[np.full((3, n_id_columns), 77), info],
    }
    io.savemat(file := BytesIO(), arrays)
    server.files["facebook100.zip"] = zipped({"facebook100/UNC28.mat": file.getvalue()})
    adjacency, X, groups = load_graph("UNC28")
    assert (adjacency.nnz, X.shape, groups.tolist()) == (2, (2, 6), [1, 2])


def test_planetoid_rows_follow_the_test_index(server):
    """Node i has the feature i + 1 and the label i % 3. Node 3 has no features."""
    parts = {"graph": defaultdict(list, {0: [5, 0], 1: [3], 3: [1], 2: [4], 5: [0]})}
    for part, nodes in (("all", np.array([0, 1])), ("t", np.array([5, 2, 4]))):
        parts[f"{part}x"] = sparse.csr_matrix(nodes[:, None] + 1.0)
        parts[f"{part}y"] = np.eye(3, dtype=np.int32)[nodes % 3]
    server.files = {f"ind.citeseer.{name}": pickle.dumps(each, 3) for name, each in parts.items()}
    server.files["ind.citeseer.test.index"] = b"5\n2\n4\n"
    adjacency, X, groups = load_graph("Citeseer")
    assert (X.toarray().ravel().tolist(), groups.tolist()) == ([1, 2, 3, 5, 6], [0, 1, 2, 1, 2])
    assert np.argwhere(np.triu(adjacency.toarray())).tolist() == [[0, 4], [2, 3]]


def test_python_2_arrays_are_read():
    written = (
        b"\x80\x02cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01K\x02\x85cnumpy\ndtype\nU\x02i2K\x00K\x01\x87R"
        b"(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x04\xff\x00\x02\x00tb."
    )
    assert unpickle(BytesIO(written)).tolist() == [255, 2]


def test_a_pickle_cannot_run_code(server, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for content in (Maker(), np.array([None])):
        server.files["ind.pubmed.allx"] = pickle.dumps(content, 3)
        with pytest.raises(InputError, match="it holds"):
            load_graph("Pubmed")
    assert not (tmp_path / "made").exists()


def test_gzipped_files_are_read(server):
    server.files = {
        "t10k-images-idx3-ubyte.gz": gzip.compress(bytes(16) + b"\x07" * 784),
        "t10k-labels-idx1-ubyte.gz": gzip.compress(bytes(8) + b"\x03"),
        "HighSchool2013_facebook_known_pairs.csv.gz": gzip.compress(b"8 4 1\n8 6 0\n"),
        "HighSchool2013_metadata.txt": b"8\tMP\tF\n6\tMP\tM\n4\tPC\tUnknown\n",
    }
    images, digits = load_mnist()
    assert (images.shape, images.min(), digits.tolist()) == ((1, 28, 28), 7, [3])
    assert load_graph("FacebookNet").groups.tolist() == ["unknown", "F"]


def test_faces_are_cut_from_photographs(server):
    from PIL import Image

    picture = np.zeros((100, 100), np.uint8)
    picture[10:50, 40:80] = 200
    Image.fromarray(picture).save(photo := BytesIO(), "PNG")
    line = " net\\a.jpg 50 70 60 55 65 20 20 30 40 40 {} 1 {} 3\r\n"
    listing = line.format(2, 2) + line.format(1, 1) + " \r\n"
    files = {"training.txt": listing, "testing.txt": listing, "net/a.jpg": photo.getvalue()}
    server.files["MTFL.zip"] = zipped(files)
    images, groups, classes = load_images("MTFL")
    assert (groups.tolist(), classes.tolist()) == (["glasses", "no glasses"], [1, 2])
    np.testing.assert_array_equal(images, np.full((2, 28, 28), 200))


def test_real_faces_match_the_prepared_ones(shared_data):
    root = shared_data / "mtfl"
    files = {p.relative_to(root / "sample").as_posix(): p.read_bytes() for p in root.rglob("*.jpg")}
    rows, listings = [], {}
    for name in ("training.txt", "testing.txt"):
        lines = lzma.decompress((root / f"{name}.xz").read_bytes()).decode("latin1").splitlines()
        paths = {line.split()[0].replace("\\", "/"): line for line in lines if line.strip()}
        rows += [line.split()[0].replace("\\", "/") in files for line in lines if line.strip()]
        listings[name] = "\n".join(line for path, line in paths.items() if path in files)
    faces = crop_faces(BytesIO(zipped(files | listings)))
    with np.load(root / "mtfl_faces_28.npz") as prepared:
        assert abs(faces["images"].astype(int) - prepared["images"][rows]).mean() < 3
        np.testing.assert_array_equal(faces["glasses"], prepared["glasses"][rows])
