from ._bundling import bundle_clustering as bundle_clustering
from ._bundling import check_sensitive as check_sensitive
from ._bundling import read_bundle as read_bundle
from ._node_features import node_features as node_features
