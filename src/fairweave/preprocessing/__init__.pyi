from ._decisions import ColumnPlan as ColumnPlan
from ._decisions import Decision as Decision
from ._decisions import plan_column as plan_column
from ._image_encoder import ImageEncoder as ImageEncoder
from ._node_encoder import NodeEncoder as NodeEncoder
from ._recipes import read_amounts as read_amounts
from ._table_encoder import NoFeaturesError as NoFeaturesError
from ._table_encoder import TableEncoder as TableEncoder
