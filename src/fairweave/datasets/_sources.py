"""Where each public file is published."""

from typing import NamedTuple


class Source(NamedTuple):
    """A file's address, or that of an archive that holds it, and the hash of its content."""

    url: str
    sha256: str | None = None


_UCI = "https://archive.ics.uci.edu/static/public/"
_GITHUB = "https://raw.githubusercontent.com/"
_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist/"
_SNAP = "https://snap.stanford.edu/data/"
_SOCIOPATTERNS = "https://sociopatterns.org/assets/data/HighSchool2013_"
_CORA = Source("https://linqs-data.soe.ucsc.edu/public/lbc/cora.tgz")
_FACEBOOK100 = Source("https://archive.org/download/oxford-2005-facebook-matrix/facebook100.zip")
_MNIST_HASHES = {
    "train-images-idx3": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}

# By each file's place in a local folder.
SOURCES = {
    "adult/adult.data": Source(
        f"{_UCI}2/adult.zip", "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d"
    ),
    "bank/bank-full.csv": Source(
        f"{_UCI}222/bank+marketing.zip",
        "d1513ec63b385506f7cfce9f2c5caa9fe99e7ba4e8c3fa264b3aaf0f849ed32d",
    ),
    "catalonia/reincidenciaJusticiaMenors.csv": Source(
        f"{_GITHUB}nkundiushuti/savry/master/dat/reincidenciaJusticiaMenors.csv",
        "a5afe3e4ed627218df27b5d0c5e82c1d03a3738def9cdabaca8b1caa9774b393",
    ),
    "compas/compas-scores-two-years.csv": Source(
        f"{_GITHUB}propublica/compas-analysis/master/compas-scores-two-years.csv",
        "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
    ),
    "credit/default of credit card clients.xls": Source(
        f"{_UCI}350/default+of+credit+card+clients.zip",
        "30c6be3abd8dcfd3e6096c828bad8c2f011238620f5369220bd60cfc82700933",
    ),
    "crime/communities.data": Source(
        f"{_UCI}183/communities+and+crime.zip",
        "09e0b5c07eae24c1efab19b2edee05e160e7f5743b6f31e31eec3d73624da2ea",
    ),
    "law/law_school_clean.csv": Source(
        f"{_GITHUB}tailequy/fairness_dataset/main/experiments/data/law_school_clean.csv",
        "23c1b173f3480beb7afc4957b107a9917dfc4a8dc9d87ea6034ec35222152452",
    ),
    "student/student-mat.csv": Source(
        f"{_UCI}320/student+performance.zip",
        "e47f9ee225e1ee6e69b7564e6dac7123e80b8486677fe111f351964cef5dec80",
    ),
    **{
        f"mnist/{part}-ubyte.gz": Source(f"{_MNIST}{part}-ubyte.gz", sha256)
        for part, sha256 in _MNIST_HASHES.items()
    },
    **{
        f"usps/{name}": Source(f"https://hastie.su.domains/ElemStatLearn/datasets/{name}")
        for name in ("zip.train.gz", "zip.test.gz")
    },
    "mtfl/MTFL.zip": Source("https://mmlab.ie.cuhk.edu.hk/projects/TCDCN/data/MTFL.zip"),
    "cora/cora.content": _CORA,
    "cora/cora.cites": _CORA,
    **{
        f"{name}/ind.{name}.{part}": Source(
            f"{_GITHUB}kimiyoung/planetoid/master/data/ind.{name}.{part}"
        )
        for name in ("citeseer", "pubmed")
        for part in ("allx", "tx", "ally", "ty", "graph", "test.index")
    },
    "facebook_ego/facebook.tar.gz": Source(
        f"{_SNAP}facebook.tar.gz",
        "78594c43169b698e99a77741bc298581af87146e4f3d3e8ad48a48361b5d92b6",
    ),
    "facebook100/Oklahoma97.mat": _FACEBOOK100,
    "facebook100/UNC28.mat": _FACEBOOK100,
    "facebooknet/Facebook-known-pairs_data_2013.csv": Source(
        f"{_SOCIOPATTERNS}facebook_known_pairs.csv.gz"
    ),
    "facebooknet/Friendship-network_data_2013.csv": Source(
        f"{_SOCIOPATTERNS}friendship_network.csv.gz"
    ),
    "facebooknet/metadata_2013.txt": Source(f"{_SOCIOPATTERNS}metadata.txt"),
    "lastfm_asia/lastfm_asia_edges.csv": Source(
        f"{_SNAP}lastfm_asia.zip",
        "548eacff61bff564ab5007831fa4a7a30e1a3956075ffd24e43310ed33555842",
    ),
    "lastfm_asia/lastfm_asia_target.csv": Source(
        f"{_SNAP}lastfm_asia.zip",
        "91f19215f6eca8321feec038bd32900cf13fd4f7e041a9976cf202807c72ac16",
    ),
}
