"""paddock.wasm under wasmtime."""

import contextlib
import functools
import threading
from importlib import resources
from typing import cast

import wasmtime

from ._errors import ServerFailedError

_SHOWN_STDERR_BYTES = 2048

_compiling = threading.Lock()


@functools.cache
def _compile() -> tuple[wasmtime.Engine, wasmtime.InstancePre]:
    config = wasmtime.Config()
    with contextlib.suppress(wasmtime.WasmtimeError):  # a read-only home only makes the first start slow
        config.cache = True
    engine = wasmtime.Engine(config)
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    wasm = resources.files(__package__).joinpath("paddock.wasm").read_bytes()
    return engine, linker.instantiate_pre(wasmtime.Module(engine, wasm))


class Instance:
    """One instance of the module, which can reach no file or socket. Calls must not overlap."""

    def __init__(self) -> None:
        with _compiling:
            engine, module = _compile()
        self._stderr = bytearray()
        wasi = wasmtime.WasiConfig()
        wasi.stderr_custom = self._stderr.extend
        wasi.env = [("GOMEMLIMIT", "3GiB")]  # or garbage could fill the 4 GiB
        self._store = wasmtime.Store(engine)
        self._store.set_wasi(wasi)
        exports = module.instantiate(self._store).exports(self._store)
        self._memory = cast(wasmtime.Memory, exports["memory"])
        self._buffer = cast(wasmtime.Func, exports["paddock_buffer"])
        self._call = cast(wasmtime.Func, exports["paddock_call"])
        cast(wasmtime.Func, exports["_initialize"])(self._store)

    def call(self, commands: bytearray) -> bytearray:
        """Carries out a batch. After a ServerFailedError the state is half changed, so only close may follow."""
        try:
            self._memory.write(self._store, commands, self._address(self._buffer, len(commands)))
            start = self._address(self._call) + 4
        except (wasmtime.Trap, wasmtime.WasmtimeError) as trap:
            printed = self._stderr[:_SHOWN_STDERR_BYTES].decode(errors="replace")
            raise ServerFailedError(f"the WebAssembly engine trapped, after printing {printed!r}: start a new server") from trap
        length = int.from_bytes(self._memory.read(self._store, start - 4, start))
        return self._memory.read(self._store, start, start + length)

    def _address(self, function: wasmtime.Func, *args: int) -> int:
        return int(function(self._store, *args)) & 0xFFFFFFFF  # one past 2 GiB arrives as a negative number

    def close(self) -> None:
        self._store.close()
