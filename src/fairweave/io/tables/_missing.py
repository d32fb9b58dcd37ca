"""Moved."""

from fairweave._inputs.group_labels import MISSING as MISSING
from fairweave._inputs.missing import NO_VALUE as NO_VALUE
