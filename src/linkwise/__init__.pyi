from . import metrics as metrics
from .api import fit as fit
from .api import methods as methods
from .errors import InputError as InputError
from .errors import LinkwiseError as LinkwiseError
from .errors import OptionError as OptionError
from .errors import UnknownNodeError as UnknownNodeError
from .errors import UnsupportedError as UnsupportedError
from .evaluation.result import Evaluation as Evaluation
from .evaluation.running import evaluate as evaluate
from .families.learned.auto import Auto as Auto
from .families.neighborhood.adamic_adar import AdamicAdar as AdamicAdar
from .families.neighborhood.centrality_neighbors import CentralityNeighbors as CentralityNeighbors
from .families.neighborhood.common_neighbors import CommonNeighbors as CommonNeighbors
from .families.neighborhood.community_neighbors import CommunityNeighbors as CommunityNeighbors
from .families.neighborhood.cosine import Cosine as Cosine
from .families.neighborhood.hub_depressed import HubDepressed as HubDepressed
from .families.neighborhood.hub_promoted import HubPromoted as HubPromoted
from .families.neighborhood.jaccard import Jaccard as Jaccard
from .families.neighborhood.leicht_holme_newman import LeichtHolmeNewman as LeichtHolmeNewman
from .families.neighborhood.preferential_attachment import (
    PreferentialAttachment as PreferentialAttachment,
)
from .families.neighborhood.random import Random as Random
from .families.neighborhood.resource_allocation import ResourceAllocation as ResourceAllocation
from .families.neighborhood.sorensen import Sorensen as Sorensen
from .families.neighborhood.total_neighbors import TotalNeighbors as TotalNeighbors
from .families.paths.katz import Katz as Katz
from .families.paths.l3 import L3 as L3
from .families.paths.local_path import LocalPath as LocalPath
from .families.walks.local_random_walk import LocalRandomWalk as LocalRandomWalk
from .families.walks.rooted_pagerank import RootedPageRank as RootedPageRank
from .graph import Graph as Graph
from .io.reading import read as read
from .predictor import Method as Method
from .predictor import Model as Model
from .progress import set_quiet as set_quiet
from .threads import set_threads as set_threads
