package io.github.paddockzk;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** The module's fixture, joined to its sockets: see docs/abi.md. It belongs to one thread. */
final class Fixture {
    private static final int STATUS = 101;
    private static final int SEND = 102;
    private static final int LOG = 103;
    private static final int RESULT = 104;
    private static final int REFUSAL = 105;
    private static final int FILE = 106;
    private static final int LOST_REPLY = 107;

    private static final long NEVER = Long.MAX_VALUE;

    /** What the module gave for one command. */
    record Reply(ByteBuffer result, Map<String, byte[]> files) {
    }

    private final long originMs = Sockets.elapsedMs(); // System.nanoTime may be negative
    private final ByteArrayOutputStream queued = new ByteArrayOutputStream();
    private final Map<Integer, CompletableFuture<Request>> losses = new HashMap<>();
    private final Logger logger;
    private final Sockets sockets;
    private Guest guest; // null before open, and after a trap or close
    private int lastTag;
    private long stepAtMs = NEVER;
    private ServerFailedException failure;

    Fixture(InetSocketAddress address, Logger logger) throws IOException {
        this.logger = logger;
        sockets = new Sockets(address, queued::writeBytes, logger);
    }

    Sockets sockets() {
        return sockets;
    }

    /** What has stopped the server since its last start, or null. */
    ServerFailedException failure() {
        return failure;
    }

    Reply open(String options) {
        guest = new Guest();
        return call(Command.NEW_FIXTURE.with(options));
    }

    /** Serves the sockets that are ready, and does the work that is due. */
    void turn(boolean mayWait) throws IOException {
        sockets.poll(mayWait && queued.size() == 0 ? stepAtMs - elapsedMs() : 0);
        if (guest == null) {
            sockets.dropAll(); // the port is kept, so that clients cannot reach another test's server there
            queued.reset();
        } else if (queued.size() > 0 || elapsedMs() >= stepAtMs) {
            callUnattended(Command.STEP);
        }
    }

    CompletableFuture<Request> loseNextReply(String path) {
        lastTag++;
        CompletableFuture<Request> lost = new CompletableFuture<>();
        losses.put(lastTag, lost); // first, since the call's own Drain can match
        try {
            call(Command.LOSE_NEXT_REPLY.with(lastTag, path));
        } catch (RefusedException e) {
            losses.remove(lastTag);
            throw e;
        }
        return lost;
    }

    /** Sends commands after the input that has arrived. */
    Reply call(byte[] commands) {
        ByteBuffer result = null;
        Map<String, byte[]> files = new TreeMap<>();
        String refusal = null;
        for (ByteBuffer outputs = callGuest(commands); outputs.hasRemaining();) {
            int kind = outputs.getInt();
            ByteBuffer output = Fields.slice(outputs);
            switch (kind) {
                case SEND -> sockets.send(output);
                case RESULT -> result = output;
                case FILE -> files.put(Fields.text(output), Fields.bytes(output));
                case REFUSAL -> refusal = Fields.text(output);
                case LOG -> log(JsonParser.parseString(Fields.text(output)).getAsJsonObject());
                case LOST_REPLY -> losses.remove(output.getInt()).complete(Request.parse(Fields.text(output)));
                case STATUS -> takeStatus(output);
                default -> { } // the ABI may gain outputs
            }
        }
        if (refusal != null) {
            throw new RefusedException(refusal);
        }
        return new Reply(result, files);
    }

    /** Commits and answers what is pending. */
    void stop() {
        callUnattended(Command.STOP);
    }

    void close() {
        guest = null;
        sockets.close();
        cancelLosses(new RefusedException("the server was closed before a write matched loseNextReply"));
    }

    /** Gives up the instance, after which every call throws. */
    void abandon(ServerFailedException cause) {
        guest = null;
        stepAtMs = NEVER;
        sockets.dropAll();
        fail(cause);
        cancelLosses(cause);
    }

    private void callUnattended(Command command) {
        try {
            call(command.with());
        } catch (ServerFailedException e) {
            // It is in failure, for the next control or close to throw.
        }
    }

    private ByteBuffer callGuest(byte[] commands) {
        if (guest == null) {
            throw failure;
        }
        byte[] input = queued.toByteArray();
        queued.reset();
        try {
            return ByteBuffer.wrap(guest.call(Command.CLOCK.with(System.currentTimeMillis(), elapsedMs()), input, commands));
        } catch (ServerFailedException trap) {
            abandon(trap);
            throw trap;
        }
    }

    private long elapsedMs() {
        return Sockets.elapsedMs() - originMs;
    }

    private void takeStatus(ByteBuffer status) {
        status.getInt(); // the lanes that are ready, which the wait allows for
        String reason = Fields.text(status);
        long waitMs = status.getLong();
        stepAtMs = waitMs < 0 ? NEVER : elapsedMs() + waitMs;
        if (reason.isEmpty()) {
            failure = null;
        } else if (failure == null) {
            fail(new ServerFailedException(reason, null));
        }
    }

    private void fail(ServerFailedException cause) {
        failure = cause;
        logger.log(Level.ERROR, "the server has stopped: " + cause.getMessage());
    }

    private void cancelLosses(RuntimeException reason) {
        losses.values().forEach(lost -> lost.completeExceptionally(reason));
        losses.clear();
    }

    private void log(JsonObject entry) {
        Level level = switch (entry.get("level").getAsString()) {
            case "ERROR" -> Level.ERROR;
            case "WARN" -> Level.WARNING;
            default -> Level.DEBUG; // Java prints INFO unless it is told not to
        };
        StringBuilder line = new StringBuilder(entry.get("message").getAsString());
        JsonArray fields = entry.getAsJsonArray("fields");
        for (int i = 0; i < fields.size(); i += 2) {
            // As JSON, a client's text stays on one line.
            line.append(' ').append(fields.get(i).getAsString()).append('=').append(fields.get(i + 1));
        }
        logger.log(level, line.toString());
    }
}
