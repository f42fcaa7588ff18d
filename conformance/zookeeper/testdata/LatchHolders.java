import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.leader.LeaderLatchListener;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryForever;

/**
 * Its arguments are the path of a LeaderLatch, and addresses through which to join it. It prints "ready" once there is a leader, and then each
 * change of a connection's state or of the leadership. For each line of input it writes through every client, and prints "wrote".
 */
public class LatchHolders {
    static final int SESSION_MS = 30_000;

    public static void main(String[] args) throws Exception {
        String path = args[0];
        String[] addresses = Arrays.copyOfRange(args, 1, args.length);
        CuratorFramework[] clients = new CuratorFramework[addresses.length];
        LeaderLatch[] latches = new LeaderLatch[addresses.length];
        for (int i = 0; i < addresses.length; i++) {
            clients[i] = CuratorFrameworkFactory.builder().connectString(addresses[i]).ensembleTracker(false)
                .sessionTimeoutMs(SESSION_MS).retryPolicy(new RetryForever(20)).build();
            clients[i].start();
            clients[i].blockUntilConnected();
            latches[i] = new LeaderLatch(clients[i], path);
            latches[i].start();
            latches[0].await();
        }
        for (int i = 0; i < addresses.length; i++) {
            clients[i].getConnectionStateListenable().addListener((client, state) -> {
                if (state != ConnectionState.CONNECTED) {
                    System.out.println(state);
                }
            });
            latches[i].addListener(new LeaderLatchListener() {
                @Override public void isLeader() { System.out.println("a latch has gained the leadership"); }
                @Override public void notLeader() { System.out.println("a latch has lost the leadership"); }
            });
        }
        System.out.println("ready");
        for (BufferedReader input = new BufferedReader(new InputStreamReader(System.in)); input.readLine() != null; ) {
            for (CuratorFramework client : clients) {
                client.setData().forPath(path, new byte[0]);
            }
            System.out.println("wrote");
        }
    }
}
