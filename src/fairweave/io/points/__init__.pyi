from ._new_rows import read_new_rows as read_new_rows
from ._schema import PointSource as PointSource
from ._schema import TableSchema as TableSchema
from ._schema import grouping_to_extras as grouping_to_extras
from ._schema import saved_grouping as saved_grouping
from ._table_points import TablePoints as TablePoints
from ._table_points import check_id_is_not_sensitive as check_id_is_not_sensitive
