package io.github.paddockzk;

import com.dylibso.chicory.runtime.Instance;
import com.dylibso.chicory.runtime.Memory;
import com.dylibso.chicory.wasm.WasmModule;
import com.dylibso.chicory.wasm.types.MemoryLimits;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The memory and globals of an instance between two calls, which is all the state that a Go module has. */
final class InstanceImage {
    private final WasmModule module;
    private final byte[] memory;
    private final long[] globals;

    InstanceImage(Instance instance) {
        module = withoutData(instance.module());
        memory = instance.memory().readBytes(0, instance.memory().pages() * Memory.PAGE_SIZE);
        int globalCount = module.globalSection().globalCount();
        globals = IntStream.range(0, globalCount).mapToLong(i -> instance.global(i).getValue()).toArray();
    }

    /** Builds a new instance in this state. */
    Instance restore(Function<WasmModule, Instance.Builder> builder) {
        Instance instance = builder.apply(module).withMemoryLimits(new MemoryLimits(memory.length / Memory.PAGE_SIZE)).build();
        instance.memory().write(0, memory);
        for (int i = 0; i < globals.length; i++) {
            instance.global(i).setValue(globals[i]);
        }
        return instance;
    }

    /** Go writes its data as tens of thousands of segments, which are slow to load and which the image replaces. */
    private static WasmModule withoutData(WasmModule module) {
        return WasmModule.builder()
                .setTypeSection(module.typeSection())
                .setImportSection(module.importSection())
                .setFunctionSection(module.functionSection())
                .setTableSection(module.tableSection())
                .setMemorySection(module.memorySection().orElseThrow())
                .setGlobalSection(module.globalSection())
                .setExportSection(module.exportSection())
                .setElementSection(module.elementSection())
                .setCodeSection(module.codeSection())
                .withValidation(false)
                .build();
    }
}
