import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryForever;

/**
 * Runs three contenders for one LeaderLatch, and for a lock that is never released. Its arguments are a connect string and a session timeout.
 * For each line of input it waits until all three are served and one leads, and then prints what it has counted.
 */
public class Latches {
    static final int CONTENDERS = 3;
    static final List<CuratorFramework> clients = new ArrayList<>();
    static final List<LeaderLatch> latches = new ArrayList<>();
    static final AtomicInteger lost = new AtomicInteger();
    static final AtomicInteger lockHolders = new AtomicInteger();

    public static void main(String[] args) throws Exception {
        int sessionMs = Integer.parseInt(args[1]);
        for (int i = 0; i < CONTENDERS; i++) {
            CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], sessionMs, 1000, new RetryForever(50));
            client.getConnectionStateListenable().addListener((unused, state) -> {
                if (state == ConnectionState.LOST) {
                    lost.incrementAndGet();
                }
            });
            client.start();
            clients.add(client);
            latches.add(new LeaderLatch(client, "/latch"));
            latches.get(i).start();
            new Thread(() -> takeLock(client)).start();
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null) {
            while (!settled()) {
                Thread.sleep(50);
            }
            long mostLeaders = 0;
            for (int look = 0; look < 20; look++) {
                mostLeaders = Math.max(mostLeaders, leaders());
                Thread.sleep(25);
            }
            System.out.println("leaders=" + mostLeaders + " lost=" + lost.get() + " lockHolders=" + lockHolders.get());
        }
        System.exit(0);
    }

    static void takeLock(CuratorFramework client) {
        try {
            new InterProcessMutex(client, "/lock").acquire();
            lockHolders.incrementAndGet();
        } catch (Exception e) {
            lost.incrementAndGet();
        }
    }

    static long leaders() {
        return latches.stream().filter(LeaderLatch::hasLeadership).count();
    }

    static boolean settled() throws Exception {
        for (CuratorFramework client : clients) {
            if (client.checkExists().forPath("/latch") == null || client.getChildren().forPath("/latch").size() < CONTENDERS) {
                return false;
            }
        }
        return leaders() > 0 && lockHolders.get() > 0;
    }
}
