package io.github.paddockzk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.dylibso.chicory.runtime.ByteArrayMemory;
import com.dylibso.chicory.runtime.ImportValues;
import com.dylibso.chicory.runtime.Instance;
import com.dylibso.chicory.runtime.Memory;
import com.dylibso.chicory.wasi.WasiOptions;
import com.dylibso.chicory.wasi.WasiPreview1;
import com.dylibso.chicory.wasm.WasmModule;
import com.google.gson.JsonPrimitive;
import io.github.paddockzk.internal.PaddockModule;
import java.io.ByteArrayOutputStream;
import java.security.SecureRandom;
import java.util.Arrays;

/** One instance of paddock.wasm, which can reach no file or socket. Calls must not overlap. */
final class Guest {
    /** Chicory's memory is on the heap, and is addressed by an int. */
    static final long MEMORY_LIMIT_BYTES =
            Math.min((long) Memory.RUNTIME_MAX_PAGES * Memory.PAGE_SIZE, Runtime.getRuntime().maxMemory());

    private static final int SHOWN_STDERR_CHARS = 2048;

    private static InstanceImage image;

    private final ByteArrayOutputStream stderr = new ByteArrayOutputStream();
    private final Instance instance;

    Guest() {
        instance = image().restore(this::builder);
    }

    private Guest(WasmModule module) {
        instance = builder(module).build();
        instance.export("_initialize").apply();
    }

    /** Most of a start is Go's initialization, and the caches that a first engine fills. So the JVM does those once. */
    private static synchronized InstanceImage image() {
        if (image == null) {
            Guest first = new Guest(PaddockModule.load());
            first.warmUp();
            image = new InstanceImage(first.instance);
        }
        return image;
    }

    /** Leaves no engine, file or fixture behind. */
    private void warmUp() {
        call(Command.CLOCK.with(System.currentTimeMillis(), 0L),
                Command.OPEN.with(new byte[Command.ENTROPY_BYTES], """
                        {"memory": true, "settings": {"dataDir": "/warm-up", "preAllocSize": 0}}"""),
                Command.CLOSE.with());
        // Both are refused: the first after it has taken away the files, and the second after it has decoded the options.
        call(Command.OPEN_VIEW.with("/missing"));
        call(Command.NEW_FIXTURE.with("""
                {"dataDir": ""}"""));
    }

    private Instance.Builder builder(WasmModule module) {
        WasiOptions options = WasiOptions.builder()
                .withStderr(stderr)
                .withRandom(new SecureRandom())
                .withEnvironment("GOMEMLIMIT", Long.toString(MEMORY_LIMIT_BYTES / 4 * 3))
                .build();
        WasiPreview1 wasi = WasiPreview1.builder().withOptions(options).build();
        return Instance.builder(module)
                .withMachineFactory(PaddockModule::create)
                .withMemoryFactory(ByteArrayMemory::new)
                .withImportValues(ImportValues.builder().addFunction(wasi.toHostFunctions()).build());
    }

    /** Carries out a batch, given in parts. After a ServerFailedException the state is half changed, so no call may follow. */
    byte[] call(byte[]... parts) {
        try {
            Memory memory = instance.memory();
            int size = Arrays.stream(parts).mapToInt(part -> part.length).sum();
            int address = (int) instance.export("paddock_buffer").apply(size)[0];
            for (byte[] part : parts) {
                memory.write(address, part);
                address += part.length;
            }
            int outputs = (int) instance.export("paddock_call").apply()[0];
            return memory.readBytes(outputs + Integer.BYTES, Integer.reverseBytes(memory.readInt(outputs)));
        } catch (RuntimeException | VirtualMachineError trap) {
            String printed = stderr.toString(UTF_8);
            JsonPrimitive quoted = new JsonPrimitive(printed.substring(0, Math.min(printed.length(), SHOWN_STDERR_CHARS)));
            throw new ServerFailedException(
                    "the WebAssembly engine trapped with " + trap + ", after printing " + quoted + ": start a new server", trap);
        }
    }
}
