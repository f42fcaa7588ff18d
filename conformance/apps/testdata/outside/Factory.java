package outside;

import java.io.*;
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.zookeeper.server.*;

/** Starts a server in another process, in place of the one that a test has built. A test that looks inside the server fails. */
public class Factory extends ServerCnxnFactory {
    private int port, maxClientCnxns;
    private boolean running;

    @Override
    public void configure(InetSocketAddress address, int maxClientCnxns, int backlog, boolean secure) {
        this.port = address.getPort();
        this.maxClientCnxns = maxClientCnxns;
    }

    @Override
    public void startup(ZooKeeperServer server, boolean start) throws IOException {
        StringBuilder request = new StringBuilder("start\t" + port + "\t" + server.getTxnLogFactory().getSnapDir().getParent());
        request.append("\ttickTime=" + server.getTickTime() + "\tmaxClientCnxns=" + maxClientCnxns);
        for (String key : System.getProperties().stringPropertyNames()) {
            String value = System.getProperty(key);
            boolean namesTestClass = value.matches("(outside|org.apache.zookeeper.test)\\..*"); // which neither server has
            if (key.matches("(zookeeper|jute|znode)\\..*|java.security.auth.login.config") && !namesTestClass) {
                request.append("\t" + key.replaceFirst("^zookeeper\\.", "") + "=" + value);
            }
        }
        Runner.ask(request.toString());
        running = true;
    }

    @Override
    public void shutdown() {
        try {
            if (running) Runner.ask("stop\t" + port);
            running = false;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override public int getLocalPort() { return port; }
    @Override public InetSocketAddress getLocalAddress() { return new InetSocketAddress("127.0.0.1", port); }
    @Override public int getMaxClientCnxnsPerHost() { return maxClientCnxns; }
    @Override public int getSocketListenBacklog() { return -1; }

    @Override public void start() { throw inside(); }
    @Override public void join() { throw inside(); }
    @Override public void reconfigure(InetSocketAddress address) { throw inside(); }
    @Override public void setMaxClientCnxnsPerHost(int max) { throw inside(); }
    @Override public void closeAll(ServerCnxn.DisconnectReason reason) { throw inside(); }
    @Override public void resetAllConnectionStats() { throw inside(); }
    @Override public Iterable<ServerCnxn> getConnections() { throw inside(); }
    @Override public Iterable<Map<String, Object>> getAllConnectionInfo(boolean brief) { throw inside(); }

    private static RuntimeException inside() { return new UnsupportedOperationException("the server is in another process"); }
}
