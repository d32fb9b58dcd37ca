"""numba's compiler, less the work that it would do in vain.

numba optimises each function alone and turns it into machine code. Each caller then links in its
LLVM code, and optimises that again. A step only ever runs inside a kernel, so here it is optimised
once, with the kernel. That saves a quarter of the time, and changes no result.

It relies on numba's internals, so any version but the tested one keeps its own compiler.
"""

from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_TESTED_VERSION = (0, 68)
# The function that takes a kernel's arguments from Python. It is long, and runs once for each call.
_WRAPPER_PREFIX = "_ZN7cpython"


class _KernelLibrary(JITCodeLibrary):
    """The code of a kernel, with all of its steps."""

    def _optimize_functions(self, module: Any) -> None:
        """Leave the functions to the passes over the whole module, which include the same ones."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if function.name.startswith(_WRAPPER_PREFIX):
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")


class _StepLibrary(_KernelLibrary):
    """The code of a step, for kernels to link in."""

    def _optimize_final_module(self) -> None:
        """Leave that to the kernel."""

    def _finalize_specific(self) -> None:
        """Set the code aside for the kernels, and have no machine code made of it here."""
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_specific()


class _KernelCompiler(Compiler):
    """The `pipeline_class` of a kernel."""

    library_class = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        return super().compile_extra(function)


class _StepCompiler(_KernelCompiler):
    """The `pipeline_class` of a step."""

    library_class = _StepLibrary


_is_tested = numba.version_info.short == _TESTED_VERSION
KERNEL_COMPILER = _KernelCompiler if _is_tested else Compiler
STEP_COMPILER = _StepCompiler if _is_tested else Compiler
