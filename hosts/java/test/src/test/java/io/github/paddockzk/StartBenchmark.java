package io.github.paddockzk;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.Map;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingServer;
import org.junit.jupiter.api.Test;

/** Starts in one JVM, in turns with Curator's TestingServer, each up to a first answer. {@code make bench-start} runs this. */
class StartBenchmark {
    private static final int TURNS = 31;

    private static double msUntilServing(long began, int port) throws Exception {
        assertTrue(Client.ask(port, "srvr").contains("Mode: standalone"));
        return (System.nanoTime() - began) / 1e6;
    }

    private static void show(String name, double[] ms) {
        double[] later = Arrays.stream(ms).skip(1).sorted().toArray();
        System.out.printf("Java, %s: first start %.0f ms, second %.1f ms, later starts: median %.1f ms, slowest %.1f ms%n",
                name, ms[0], ms[1], later[later.length / 2], later[later.length - 1]);
    }

    @Test
    void starts() throws Exception {
        double[] paddock = new double[TURNS];
        double[] curator = new double[TURNS];
        for (int turn = 0; turn < TURNS; turn++) {
            long began = System.nanoTime();
            try (var server = ZkServer.start()) {
                paddock[turn] = msUntilServing(began, server.port());
            }
            began = System.nanoTime();
            try (var server = new TestingServer(onLoopback(), true)) {
                curator[turn] = msUntilServing(began, server.getPort());
            }
        }
        show("ZkServer", paddock);
        show("TestingServer", curator);
    }

    private static InstanceSpec onLoopback() {
        return new InstanceSpec(null, -1, -1, -1, true, -1, -1, -1, Map.of("clientPortAddress", "127.0.0.1"), "127.0.0.1");
    }
}
