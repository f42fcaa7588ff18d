import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryForever;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.data.Stat;

/**
 * Contends for one Curator lock until it is killed. Its argument is a connect string.
 * It prints "turn" for each turn, and a line that starts with "TWO HOLDERS" for each fault.
 */
public class LockHolders {
    static final int CONTENDERS = 4, SESSION_MS = 4000, TURNS_A_SESSION = 10;

    /** A turn lasts from getting the lock until just before letting it go. Turns compare by identity. */
    static class Turn {
        final long session;

        Turn(long session) { this.session = session; }

        /** An ephemeral node, apart from the lock, that shows the session to be live. */
        String pulse() { return "/live-" + Long.toHexString(session); }
    }

    static class Lock extends InterProcessMutex {
        Lock(CuratorFramework client) { super(client, "/lock"); }

        String node() { return getLockPath(); }
    }

    static final Set<Turn> holders = ConcurrentHashMap.newKeySet();

    public static void main(String[] args) {
        for (int i = 0; i < CONTENDERS; i++) {
            new Thread(() -> {
                while (true) {
                    try (CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], SESSION_MS, SESSION_MS, new RetryForever(20))) {
                        client.start();
                        contend(client);
                    } catch (Exception e) {
                        System.out.println("starting afresh after " + e);
                    }
                }
            }).start();
        }
    }

    /** The last turn never ends, so that the next holder must find its session dead. */
    static void contend(CuratorFramework client) throws Exception {
        Lock lock = new Lock(client);
        for (int left = TURNS_A_SESSION; ; left--) {
            lock.acquire();
            Turn turn = begin(client, lock);
            holders.add(turn);
            Thread.sleep(5);
            for (Turn other : holders) {
                if (other != turn && bothLive(client, turn, other) && holders.contains(other)) {
                    System.out.println("TWO HOLDERS: " + turn.pulse() + " and " + other.pulse());
                }
            }
            System.out.println("turn");
            if (left == 1) {
                return;
            }
            holders.remove(turn);
            lock.release();
        }
    }

    /** Curator replaces a lost session silently, so the owners of the nodes tell which session holds the lock. */
    static Turn begin(CuratorFramework client, Lock lock) throws Exception {
        Stat node = new Stat(), pulse = new Stat();
        client.getData().storingStatIn(node).forPath(lock.node());
        Turn turn = new Turn(node.getEphemeralOwner());
        try {
            client.create().withMode(CreateMode.EPHEMERAL).forPath(turn.pulse());
        } catch (KeeperException.NodeExistsException e) {
            // from an earlier turn
        }
        client.getData().storingStatIn(pulse).forPath(turn.pulse());
        if (pulse.getEphemeralOwner() != turn.session) {
            throw new KeeperException.SessionExpiredException();
        }
        return turn;
    }

    /** Asks in a transaction, since a read may be stale. */
    static boolean bothLive(CuratorFramework client, Turn own, Turn other) throws Exception {
        try {
            client.transaction().forOperations(
                client.transactionOp().check().forPath(own.pulse()), client.transactionOp().check().forPath(other.pulse()));
            return true;
        } catch (KeeperException.NoNodeException e) {
            if (client.checkExists().forPath(other.pulse()) == null) {
                holders.remove(other);
            }
            return false;
        }
    }
}
