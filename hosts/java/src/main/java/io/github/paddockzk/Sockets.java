package io.github.paddockzk;

import java.io.Closeable;
import java.io.IOException;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The listener and the clients' sockets. What happens on them becomes commands. Only wake is for other threads. */
final class Sockets implements Closeable {
    private static final int READ_BYTES = 256 * 1024;
    private static final int BACKLOG = 4096;
    /** How long a closing connection has to take its last bytes. */
    private static final long LINGER_MS = 1000;
    private static final long ACCEPT_RETRY_MS = 50;

    private final Consumer<byte[]> queue;
    private final Logger logger;
    private final Selector selector = Selector.open();
    private final ServerSocketChannel listener = ServerSocketChannel.open();
    private final ByteBuffer input = ByteBuffer.allocate(READ_BYTES);
    private final Map<Integer, Connection> connections = new HashMap<>();
    private final Map<Connection, Long> closeDeadlines = new HashMap<>();
    private int lastNumber;

    Sockets(InetSocketAddress address, Consumer<byte[]> queue, Logger logger) throws IOException {
        this.queue = queue;
        this.logger = logger;
        try {
            listener.bind(address, BACKLOG).configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    static String join(InetSocketAddress address) {
        String host = address.getAddress().getHostAddress();
        return (address.getAddress() instanceof Inet6Address ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    static long elapsedMs() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
    }

    int port() {
        return listener.socket().getLocalPort();
    }

    void wake() {
        selector.wakeup();
    }

    /** Waits for a socket or for wake, and serves the sockets that are ready. */
    void poll(long timeoutMs) throws IOException {
        if (timeoutMs <= 0) {
            selector.selectNow(this::serve);
        } else {
            selector.select(this::serve, closeDeadlines.isEmpty() ? timeoutMs : Math.min(timeoutMs, LINGER_MS));
        }
        long now = elapsedMs();
        closeDeadlines.keySet().stream().filter(closing -> now >= closeDeadlines.get(closing)).toList().forEach(Connection::drop);
    }

    /** Carries out a Send. */
    void send(ByteBuffer output) {
        Connection connection = connections.get(output.getInt());
        if (connection == null) {
            return;
        }
        if (Fields.bool(output)) {
            closeDeadlines.putIfAbsent(connection, elapsedMs() + LINGER_MS);
        }
        connection.paused = Fields.bool(output);
        ByteBuffer data = ByteBuffer.wrap(Fields.bytes(output));
        if (data.hasRemaining()) {
            connection.unsent.add(data);
        }
        boolean discard = Fields.bool(output);
        if (discard) {
            connection.drop();
        } else {
            connection.serve(false);
        }
    }

    void dropAll() {
        List.copyOf(connections.values()).forEach(Connection::drop);
    }

    @Override
    public void close() {
        dropAll();
        closeQuietly(listener);
        closeQuietly(selector);
    }

    private void serve(SelectionKey key) {
        if (key.attachment() instanceof Connection connection) {
            connection.serve(key.isReadable());
        } else {
            accept();
        }
    }

    private void accept() {
        SocketChannel channel = null;
        try {
            channel = listener.accept();
            if (channel != null) {
                lastNumber++;
                Connection connection = new Connection(lastNumber, channel);
                queue.accept(Command.CONNECT.with(lastNumber, join((InetSocketAddress) channel.getRemoteAddress())));
                connections.put(lastNumber, connection);
            }
        } catch (IOException e) {
            logger.log(Level.WARNING, "cannot accept a connection", e);
            if (channel != null) {
                closeQuietly(channel);
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(ACCEPT_RETRY_MS)); // the listener stays ready
        }
    }

    private void closeQuietly(Closeable closeable) {
        try {
            closeable.close();
        } catch (IOException e) {
            logger.log(Level.DEBUG, "cannot close a socket", e);
        }
    }

    private final class Connection {
        private final int number;
        private final SocketChannel channel;
        private final SelectionKey key;
        private final Queue<ByteBuffer> unsent = new ArrayDeque<>();
        private boolean paused;
        private boolean inputEnded;

        Connection(int number, SocketChannel channel) throws IOException {
            this.number = number;
            this.channel = channel;
            channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
            key = channel.register(selector, SelectionKey.OP_READ, this);
        }

        void serve(boolean readable) {
            try {
                if (readable) {
                    read();
                }
                write();
            } catch (IOException e) {
                drop();
                return;
            }
            if (closing() && inputEnded && unsent.isEmpty()) {
                drop();
                return;
            }
            boolean reading = !inputEnded && (!paused || closing());
            key.interestOps((reading ? SelectionKey.OP_READ : 0) | (unsent.isEmpty() ? 0 : SelectionKey.OP_WRITE));
        }

        private boolean closing() {
            return closeDeadlines.containsKey(this);
        }

        private void read() throws IOException {
            int count = channel.read(input.clear());
            if (count < 0) {
                inputEnded = true;
                queue.accept(Command.DISCONNECT.with(number));
            } else if (count > 0 && !closing()) {
                queue.accept(Command.RECEIVE.with(number, Arrays.copyOf(input.array(), count)));
            }
        }

        private void write() throws IOException {
            while (!unsent.isEmpty()) {
                int count = channel.write(unsent.element());
                if (count > 0) {
                    queue.accept(Command.SENT.with(number, count));
                }
                if (unsent.element().hasRemaining()) {
                    return;
                }
                unsent.remove();
            }
            if (closing()) {
                // Closing with input unread would reset the connection, and the client could lose the last reply.
                channel.shutdownOutput();
            }
        }

        void drop() {
            closeQuietly(channel);
            connections.remove(number);
            closeDeadlines.remove(this);
            queue.accept(Command.DISCONNECT.with(number));
        }
    }
}
