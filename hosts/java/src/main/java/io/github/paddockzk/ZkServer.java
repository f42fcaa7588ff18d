package io.github.paddockzk;

import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * A standalone ZooKeeper server in memory, and the controls that make it fail when a test says so.
 *
 * <p>It has a thread of its own, and any other thread may use it. A misused control throws {@link RefusedException}.
 * After a trap, each one throws {@link ServerFailedException}.
 */
public final class ZkServer implements AutoCloseable {
    private static final SecureRandom RANDOM = new SecureRandom();

    private final Loop loop;
    private final InetSocketAddress address;

    ZkServer(Loop loop, InetSocketAddress address) {
        this.loop = loop;
        this.address = address;
    }

    /** Starts an empty server on a free loopback port. */
    public static ZkServer start() {
        return builder().start();
    }

    public static ZkServerBuilder builder() {
        return new ZkServerBuilder();
    }

    /** The host:port for clients. */
    public String address() {
        return Sockets.join(address);
    }

    public int port() {
        return address.getPort();
    }

    /** Stops the server permanently, and frees its thread, sockets and data. It throws if the server had failed. */
    @Override
    public void close() {
        loop.close();
    }

    /** Shuts down cleanly. Until {@link #restart}, every connection is closed as it arrives, and no session expires. */
    public void stop() {
        loop.call(Command.STOP.with());
    }

    /** Stops by a power cut that loses all that is unsynced. Under the default settings no acknowledged write is lost. */
    public void crash() {
        crash(0);
    }

    /** Stops by a power cut. Any seed but 0 loses only part of what is unsynced. */
    public void crash(long seed) {
        loop.call(Command.CRASH.with(seed));
    }

    /** Stops the server if it is running, and starts it on the same files and port. Sessions survive. */
    public void restart() {
        byte[] entropy = new byte[Command.ENTROPY_BYTES];
        RANDOM.nextBytes(entropy);
        loop.call(Command.START.with(entropy));
    }

    /** Ends a session as if it had timed out; its ephemerals are gone on return. False if it was not open. */
    public boolean expireSession(long session) {
        return Fields.bool(loop.call(Command.EXPIRE_SESSION.with(session)).result());
    }

    /** Closes the connections of the given sessions, or all if none is given. The sessions stay open. */
    public void dropConnections(long... sessions) {
        loop.call(Command.DROP_CONNECTIONS.with(sessions));
    }

    /** Cuts off the given sessions, or all clients. Their connections, new ones too, stay open and carry nothing. */
    public Stall stall(long... sessions) {
        return new Stall(loop, loop.call(Command.STALL.with(sessions)).result().getInt());
    }

    /** Loses the reply to the next successful write to any node. */
    public CompletableFuture<Request> loseNextReply() {
        return loseNextReply("");
    }

    /**
     * Applies the next successful write to the node at path, or below it, and closes its connection in place of the reply.
     * The future gives that request, or fails if the server is closed first.
     */
    public CompletableFuture<Request> loseNextReply(String path) {
        Objects.requireNonNull(path, "path");
        return loop.control(fixture -> fixture.loseNextReply(path));
    }

    /** The latest 64 MiB of requests, oldest first, without handshakes, pings or credentials. */
    public List<Request> requests() {
        return Request.parseList(Fields.text(loop.call(Command.REQUESTS.with()).result()));
    }

    public void clearRequests() {
        loop.call(Command.CLEAR_REQUESTS.with());
    }

    /** The time by the server's clock. */
    public Instant now() {
        return Instant.ofEpochMilli(loop.call(Command.NOW.with()).result().getLong());
    }

    /**
     * Moves a manual clock forward, and does all that becomes due. A client that is connected keeps
     * its session, as it would by its pings. One that is stalled or disconnected does not.
     */
    public void advance(Duration duration) {
        loop.call(Command.ADVANCE.with(duration.toMillis()));
    }

    /** A copy of the version-2 folder, by file name. ZooKeeper can start on it, and so can {@link ZkServerBuilder#files}. */
    public Map<String, byte[]> files() {
        return loop.call(Command.EXPORT_FILES.with()).files();
    }
}
