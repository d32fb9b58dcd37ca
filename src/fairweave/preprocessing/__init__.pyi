from ._cells import read_numbers as read_numbers
from ._cells import read_texts as read_texts
from ._encoder import TableEncoder as TableEncoder
from ._images import ImageEncoder as ImageEncoder
from ._recipes import Decision as Decision
from ._recipes import plan as plan
