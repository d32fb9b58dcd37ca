from ._compute.workers import use_dask as use_dask
from ._inputs.probabilities import Probabilities as Probabilities
from .audit import audit_clusters as audit_clusters
from .audit import audit_links as audit_links
from .audit import audit_recommendations as audit_recommendations
from .audit import compare_recommendations as compare_recommendations
from .audit import diagnose_graph as diagnose_graph
from .cluster import FairCommunities as FairCommunities
from .cluster import FairKMeans as FairKMeans
from .cluster import FairSpectralClustering as FairSpectralClustering
from .errors import FairweaveWarning as FairweaveWarning
from .errors import InputError as InputError
from .io import load as load
from .io import save as save
from .links import FairLinkPredictor as FairLinkPredictor
from .links import FairRecommender as FairRecommender
from .links import FairReranker as FairReranker
from .links import ScoreRepair as ScoreRepair
from .links import split_edges as split_edges
from .links.fairadj import FairAdj as FairAdj
from .neighbors import FairNeighborsTransformer as FairNeighborsTransformer
from .neighbors import fair_kneighbors_graph as fair_kneighbors_graph
from .neighbors import fair_radius_neighbors_graph as fair_radius_neighbors_graph

__version__: str
