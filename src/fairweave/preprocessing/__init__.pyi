from ._decisions import ColumnPlan as ColumnPlan
from ._decisions import Decision as Decision
from ._decisions import plan as plan
from ._decisions import plan_column as plan_column
from ._decisions import read_numbers as read_numbers
from ._image_encoder import ImageEncoder as ImageEncoder
from ._recipes import read_texts as read_texts
from ._table_encoder import TableEncoder as TableEncoder
