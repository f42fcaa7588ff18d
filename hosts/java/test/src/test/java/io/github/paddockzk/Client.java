package io.github.paddockzk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.net.SocketException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.Watcher.Event.KeeperState;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/** ZooKeeper's own client, connected. */
final class Client implements AutoCloseable {
    static final int SESSION_TIMEOUT_MS = 120_000;

    final BlockingQueue<KeeperState> states = new LinkedBlockingQueue<>();
    final ZooKeeper zk;

    Client(ZkServer server) throws Exception {
        zk = new ZooKeeper(server.address(), SESSION_TIMEOUT_MS, event -> states.add(event.getState()));
        await(KeeperState.SyncConnected);
    }

    /** Sends a four-letter word and closes its own half, as nc does. A server that is down answers nothing. */
    static String ask(int port, String word) throws IOException {
        try (Socket socket = new Socket("127.0.0.1", port)) {
            socket.getOutputStream().write(word.getBytes(UTF_8));
            socket.shutdownOutput();
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        } catch (ConnectException e) {
            throw e;
        } catch (SocketException e) {
            return "";
        }
    }

    long session() {
        return zk.getSessionId();
    }

    void await(KeeperState wanted) throws InterruptedException {
        KeeperState state;
        do {
            state = states.take();
        } while (state != wanted);
    }

    void createEphemeral(String path) throws Exception {
        zk.create(path, "mine".getBytes(UTF_8), ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL);
    }

    boolean has(String path) throws Exception {
        return zk.exists(path, false) != null;
    }

    String read(String path) throws Exception {
        return new String(zk.getData(path, false, null), UTF_8);
    }

    @Override
    public void close() throws InterruptedException {
        zk.close();
    }
}
