package io.github.paddockzk;

import static io.github.paddockzk.ControlsTest.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.github.paddockzk.junit.ZkServerExtension;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.extension.RegisterExtension;

class ExtensionTest {
    @RegisterExtension
    static final ZkServerExtension ZK = new ZkServerExtension(builder -> builder.node("/seed", "yes"));

    private static final int TESTS = 6;
    private static final Set<ZkServer> SEEN = ConcurrentHashMap.newKeySet();
    private static ZkServer ofTheClass;

    private final ZkServer ofTheConstructor;

    ExtensionTest(ZkServer server) {
        ofTheConstructor = server;
    }

    @BeforeAll
    static void keep(ZkServer server) {
        ofTheClass = server;
    }

    @BeforeEach
    void note(ZkServer server) {
        SEEN.add(server);
    }

    @RepeatedTest(TESTS)
    void eachParallelTestHasItsOwnServer(ZkServer server) throws Exception {
        assertSame(ofTheConstructor, server);
        assertNotSame(ofTheClass, server);
        SEEN.add(server);
        try (var client = new Client(server)) {
            assertEquals("yes", client.read("/seed"));
            client.zk.delete("/seed", -1);
        }
    }

    @AfterAll
    static void allWereClosed(ZkServer server) {
        assertSame(ofTheClass, server);
        assertEquals(TESTS, SEEN.size());
        SEEN.forEach(closed -> assertRefused("is closed", closed::now));
    }
}
