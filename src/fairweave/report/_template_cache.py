"""Compiled templates on disk. Compiling them takes far longer than filling them in."""

from contextlib import suppress
from pathlib import Path

from jinja2.bccache import Bucket, FileSystemBytecodeCache

from fairweave import __version__


class TemplateCache(FileSystemBytecodeCache):
    """Keeps them beside Python's own bytecode, and like Python does without if it cannot write."""

    def __init__(self) -> None:
        super().__init__(str(Path(__file__).with_name("__pycache__")), f"%s.{__version__}.jinja")

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)
