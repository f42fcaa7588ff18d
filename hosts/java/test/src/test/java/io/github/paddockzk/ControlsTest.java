package io.github.paddockzk;

import static io.github.paddockzk.Client.ask;
import static org.apache.zookeeper.Watcher.Event.KeeperState.Expired;
import static org.apache.zookeeper.Watcher.Event.KeeperState.SyncConnected;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.paddockzk.junit.ZkServerExtension;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Op;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(ZkServerExtension.class)
class ControlsTest {
    static void assertRefused(String reason, Executable misuse) {
        String message = assertThrows(RefusedException.class, misuse).getMessage();
        assertTrue(message.contains(reason), message);
    }

    @Test
    void expireSessionEndsOneSession(ZkServer server) throws Exception {
        try (var owner = new Client(server); var other = new Client(server)) {
            owner.createEphemeral("/lock");
            assertTrue(server.expireSession(owner.session()));
            assertFalse(server.expireSession(owner.session()));
            assertFalse(other.has("/lock"));
            owner.await(Expired);
        }
    }

    @Test
    void dropConnectionsSparesSessionsAndOtherClients(ZkServer server) throws Exception {
        try (var dropped = new Client(server); var other = new Client(server)) {
            dropped.createEphemeral("/lock");
            server.dropConnections(dropped.session());
            dropped.await(SyncConnected);
            assertTrue(other.has("/lock"));
            assertTrue(other.states.isEmpty());
        }
    }

    @Test
    void aStallHoldsRequestsBackUntilItEnds() throws Exception {
        try (var server = ZkServer.builder().node("/node", "").start();
                var stalled = new Client(server); var other = new Client(server)) {
            var deleted = new CompletableFuture<Integer>();
            try (var stall = server.stall(stalled.session())) {
                stalled.zk.delete("/node", -1, (code, path, context) -> deleted.complete(code), null);
                other.createEphemeral("/early");
                assertTrue(other.has("/node"));
                stall.resume();
            }
            assertEquals(0, deleted.get());
        }
    }

    @Test
    void aManualClockExpiresOnlyTheSessionsThatCannotPing() throws Exception {
        try (var server = ZkServer.builder().manualClock(true).start();
                var stalled = new Client(server); var live = new Client(server)) {
            stalled.createEphemeral("/stalled");
            live.createEphemeral("/live");
            Instant before = server.now();
            Stall stall = server.stall(stalled.session());
            server.advance(Duration.ofMillis(Client.SESSION_TIMEOUT_MS - 100));
            assertTrue(live.has("/stalled"));
            server.advance(Duration.ofMillis(200));
            assertFalse(live.has("/stalled"));
            stall.resume();
            server.advance(Duration.ofDays(30));
            assertTrue(live.has("/live"));
            assertEquals(before.plus(Duration.ofDays(30)).plusMillis(Client.SESSION_TIMEOUT_MS + 100), server.now());
            assertRefused("0 or more", () -> server.advance(Duration.ofSeconds(-1)));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void restartKeepsWritesAndSessions(boolean crash, ZkServer server) throws Exception {
        try (var client = new Client(server)) {
            client.createEphemeral("/lock");
            Runnable end = crash ? server::crash : server::stop;
            end.run();
            assertEquals("", ask(server.port(), "ruok"));
            server.restart();
            client.await(SyncConnected);
            assertEquals("mine", client.read("/lock"));
        }
    }

    @Test
    void aCrashLosesWhatWasNotSynced() throws Exception {
        try (var server = ZkServer.builder().setting("forceSync", false).start(); var client = new Client(server)) {
            client.createEphemeral("/unsynced");
            assertTrue(ask(server.port(), "srvr").contains("Node count: 6\n"));
            server.crash();
            server.restart();
            assertTrue(ask(server.port(), "srvr").contains("Node count: 5\n"));
        }
    }

    @Test
    void loseNextReplyAppliesTheWriteAndTellsTheClientNothing(ZkServer server) throws Exception {
        try (var client = new Client(server)) {
            var lost = server.loseNextReply("/lock");
            var callback = lost.thenRun(server::stop);
            client.createEphemeral("/lockout");
            assertThrows(KeeperException.ConnectionLossException.class, () -> client.createEphemeral("/lock"));
            client.await(SyncConnected);
            assertEquals("mine", lost.get().text());
            assertTrue(client.has("/lock"));
            assertTrue(assertThrows(ExecutionException.class, callback::get).getMessage().contains("on the server's thread"));
        }
    }

    @Test
    void loseNextReplyFailsAtClose(ZkServer server) {
        var lost = server.loseNextReply();
        server.close();
        assertInstanceOf(RefusedException.class, assertThrows(ExecutionException.class, lost::get).getCause());
    }

    @Test
    void requestsRecordsWhatArrived(ZkServer server) throws Exception {
        try (var client = new Client(server)) {
            client.createEphemeral("/é");
            client.zk.multi(List.of(Op.check("/é", 0)));
            long id = client.session();
            var check = new Request(id, "check", "/é", null, 0, null, null, null, null);
            assertEquals(List.of(
                    new Request(id, "create", "/é", new byte[] {'m', 'i', 'n', 'e'}, null, null, true, false, null),
                    new Request(id, "multi", null, null, null, null, null, null, List.of(check))), server.requests());
            server.clearRequests();
            assertEquals(List.of(), server.requests());
        }
    }

    @Test
    void aMisusedControlThrowsAndTheServerGoesOn(ZkServer server) throws Exception {
        assertRefused("never had the session 0x7", () -> server.stall(7));
        assertRefused("never had the session 0x0", () -> server.dropConnections(0));
        assertRefused("starts with a slash", () -> server.loseNextReply("lock"));
        assertRefused("manualClock", () -> server.advance(Duration.ofSeconds(1)));
        assertEquals("imok", ask(server.port(), "ruok"));
    }
}
