package io.github.paddockzk;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.gson.Gson;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.System.Logger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The options of a server. Get one from {@link ZkServer#builder}. It can start any number of servers. */
public final class ZkServerBuilder {
    private static final Gson GSON = new Gson();
    private static final List<Class<?>> SETTING_TYPES = List.of(Number.class, Boolean.class, String.class, List.class, Map.class);

    private final Map<String, byte[]> tree = new HashMap<>();
    private final Map<String, byte[]> files = new HashMap<>();
    private final List<Path> seedDataDirs = new ArrayList<>();
    private final Map<String, Object> settings = new HashMap<>(Map.of("paddock.memoryLimitBytes", Guest.MEMORY_LIMIT_BYTES));
    private boolean manualClock;
    private boolean recordRequests = true;
    private String host = "127.0.0.1";
    private int port;
    private Logger logger = System.getLogger("io.github.paddockzk");

    ZkServerBuilder() {
    }

    /** Adds a node to start with, and its missing parents. */
    public ZkServerBuilder node(String path, byte[] data) {
        tree.put(requireNonNull(path, "path"), data.clone());
        return this;
    }

    /** Adds a node to start with, and its missing parents. The text is stored as UTF-8. */
    public ZkServerBuilder node(String path, String text) {
        return node(path, text.getBytes(UTF_8));
    }

    /** Adds nodes to start with, by path. */
    public ZkServerBuilder tree(Map<String, String> nodes) {
        nodes.forEach(this::node);
        return this;
    }

    /** Starts on a copy of a data directory. For a separate log directory, call it with each. */
    public ZkServerBuilder seedDataDir(Path directory) {
        seedDataDirs.add(requireNonNull(directory, "directory"));
        return this;
    }

    /** Starts on the contents of a version-2 folder, by file name. */
    public ZkServerBuilder files(Map<String, byte[]> contents) {
        files.putAll(Map.copyOf(contents));
        return this;
    }

    /** Stops the server's clock, so that only {@link ZkServer#advance} moves it. */
    public ZkServerBuilder manualClock(boolean manual) {
        manualClock = manual;
        return this;
    }

    /** Changes a default, by its name in docs/abi.md. Most are zoo.cfg keys. */
    public ZkServerBuilder setting(String name, Object value) {
        if (SETTING_TYPES.stream().noneMatch(type -> type.isInstance(value))) {
            throw new RefusedException(name + " must be a number, boolean, String, List or Map, and not " + value);
        }
        settings.put(requireNonNull(name, "name"), value);
        return this;
    }

    /** False keeps {@link ZkServer#requests} empty. */
    public ZkServerBuilder recordRequests(boolean record) {
        recordRequests = record;
        return this;
    }

    /** The address to listen on. By default it is 127.0.0.1. */
    public ZkServerBuilder host(String name) {
        host = requireNonNull(name, "name");
        return this;
    }

    /** By default a free one. */
    public ZkServerBuilder port(int number) {
        port = number;
        return this;
    }

    /** Receives the server's log. By default it is the logger "io.github.paddockzk". */
    public ZkServerBuilder logger(Logger receiver) {
        logger = requireNonNull(receiver, "receiver");
        return this;
    }

    /** Starts a server, and returns when it serves. */
    public ZkServer start() {
        InetAddress ip;
        Fixture fixture;
        try {
            ip = InetAddress.getByName(host);
            fixture = new Fixture(new InetSocketAddress(ip, port), logger);
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "cannot listen on " + host + ":" + port + ": stop what holds the address, or choose another", e);
        }
        InetSocketAddress address = new InetSocketAddress(ip, fixture.sockets().port());
        Loop loop = Loop.start(fixture, () -> options(address));
        ZkServer server = new ZkServer(loop, address);
        try {
            seed(loop);
            server.restart();
        } catch (RuntimeException | Error e) {
            try (server) {
                throw e;
            }
        }
        return server;
    }

    private String options(InetSocketAddress address) {
        return GSON.toJson(Map.of(
                "settings", settings, "manualClock", manualClock, "recordRequests", recordRequests,
                "address", Sockets.join(address)));
    }

    private void seed(Loop loop) {
        seedDataDirs.forEach(directory -> copyDataDir(loop, directory));
        files.forEach((name, data) -> loop.call(Command.SEED_FILE.with(name, data)));
        ByteArrayOutputStream nodes = new ByteArrayOutputStream();
        tree.forEach((path, data) -> nodes.writeBytes(Command.SEED_NODE.with(path, data)));
        loop.call(nodes.toByteArray());
    }

    private static void copyDataDir(Loop loop, Path directory) {
        Path folder = directory.resolve("version-2");
        if (!Files.isDirectory(folder)) {
            throw new RefusedException("\"" + directory + "\" has no version-2 folder: name the directory that does");
        }
        try (Stream<Path> entries = Files.list(folder)) {
            for (Path file : entries.filter(entry -> !Files.isDirectory(entry)).toList()) {
                loop.call(Command.SEED_FILE.with(file.getFileName().toString(), Files.readAllBytes(file)));
            }
        } catch (IOException e) {
            throw new UncheckedIOException("cannot copy the data directory \"" + directory + "\"", e);
        }
    }
}
