package io.github.paddockzk;

import static io.github.paddockzk.Client.ask;
import static io.github.paddockzk.ControlsTest.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.dylibso.chicory.runtime.Instance;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated // it counts threads
@Execution(ExecutionMode.SAME_THREAD)
class ServerTest {
    private static long serverThreads() {
        return Thread.getAllStackTraces().keySet().stream().filter(thread -> thread.getName().equals("paddock-zk")).count();
    }

    private static Object field(Object owner, String... names) throws ReflectiveOperationException {
        for (String name : names) {
            var field = owner.getClass().getDeclaredField(name);
            field.setAccessible(true);
            owner = field.get(owner);
        }
        return owner;
    }

    @Test
    void aTree() throws Exception {
        var builder = ZkServer.builder().tree(Map.of("/config/text", "é")).node("/bytes", new byte[] {-1}).recordRequests(false);
        try (var server = builder.start(); var client = new Client(server)) {
            assertEquals("é", client.read("/config/text"));
            assertArrayEquals(new byte[] {-1}, client.zk.getData("/bytes", false, null));
            assertEquals(List.of(), server.requests());
        }
    }

    @Test
    void moreRepliesThanTheSocketsHold() throws Exception {
        try (var server = ZkServer.builder().node("/big", new byte[1_000_000]).start(); var client = new Client(server)) {
            var sizes = Stream.generate(CompletableFuture<Integer>::new).limit(40).toList();
            sizes.forEach(size -> client.zk.getData("/big", false, (code, path, context, data, stat) ->
                    size.complete(code == 0 ? data.length : code), null));
            sizes.forEach(size -> assertEquals(1_000_000, size.join()));
        }
    }

    @Test
    void aCopyOfADirectoryOrOfFiles(@TempDir Path directory) throws Exception {
        Map<String, byte[]> files;
        try (var first = ZkServer.builder().node("/kept", "yes").start()) {
            files = first.files();
        }
        Path folder = Files.createDirectory(directory.resolve("version-2"));
        for (var file : files.entrySet()) {
            Files.write(folder.resolve(file.getKey()), file.getValue());
        }
        var fromDirectory = ZkServer.builder().seedDataDir(directory);
        for (var builder : List.of(ZkServer.builder().files(files), fromDirectory, fromDirectory)) {
            try (var server = builder.start(); var client = new Client(server)) {
                assertEquals("yes", client.read("/kept"));
                client.zk.delete("/kept", -1);
            }
        }
    }

    @Test
    void serversFromOneImageHaveTheirOwnSecrets() {
        try (var first = ZkServer.start(); var second = ZkServer.start()) {
            assertFalse(Arrays.equals(first.files().get("paddock.state"), second.files().get("paddock.state")));
        }
    }

    @Test
    void aRefusedStartLeavesNoThread() {
        assertRefused("tikTime", ZkServer.builder().setting("tikTime", 1)::start);
        assertRefused("relative", ZkServer.builder().node("relative", "")::start);
        assertRefused("snapshot", ZkServer.builder().files(Map.of("snapshot.1", new byte[] {1}))::start);
        assertRefused("has no version-2 folder", ZkServer.builder().seedDataDir(Path.of("missing"))::start);
        assertRefused("must be a number", () -> ZkServer.builder().setting("tickTime", Path.of("")));
        assertEquals(0, serverThreads());
    }

    @Test
    void closeLeavesNoThreadOrSocketEvenWhenInterrupted() throws Exception {
        ZkServer server = ZkServer.start();
        try (var idle = new Socket("127.0.0.1", server.port())) {
            assertEquals("imok", ask(server.port(), "ruok"));
            assertThrows(UncheckedIOException.class, ZkServer.builder().port(server.port())::start);
            assertEquals(1, serverThreads());
            Thread.currentThread().interrupt();
            server.now();
            server.close();
            assertTrue(Thread.interrupted());
            assertEquals(0, serverThreads());
            assertEquals(-1, idle.getInputStream().read());
        }
        assertThrows(ConnectException.class, () -> ask(server.port(), "ruok"));
        server.close();
        assertRefused("is closed", server::restart);
    }

    @Test
    void aTrapIsAnException() throws Exception {
        ZkServer server = ZkServer.builder().manualClock(true).start();
        var lost = server.loseNextReply();
        try (var idle = new Socket("127.0.0.1", server.port())) {
            assertEquals("imok", ask(server.port(), "ruok"));
            ((Instance) field(server, "loop", "fixture", "guest", "instance")).memory().zero();
            assertTrue(assertThrows(ServerFailedException.class, server::now).getMessage().contains("trapped"));
            assertEquals(-1, idle.getInputStream().read());
        }
        assertTrue(lost.isCompletedExceptionally());
        assertEquals("", ask(server.port(), "ruok"));
        assertThrows(ServerFailedException.class, server::restart);
        assertThrows(ServerFailedException.class, server::close);
        assertEquals(0, serverThreads());
    }
}
