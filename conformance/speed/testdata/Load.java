import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/** Takes a connect string and milliseconds. Makes 90% reads, and prints the rate, p50 and p99.9 in ms. */
public final class Load {
    private static final int SESSIONS = 32;
    private static final long WARMUP_NANOS = 3_000_000_000L;

    public static void main(String[] args) throws Exception {
        long millis = Long.parseLong(args[1]);
        long from = System.nanoTime() + WARMUP_NANOS;
        Callable<List<Long>> session = () -> run(args[0], from, from + millis * 1_000_000);
        List<Long> latencies = new ArrayList<>();
        var threads = Executors.newFixedThreadPool(SESSIONS);
        var results = threads.invokeAll(Collections.nCopies(SESSIONS, session));
        threads.shutdown();
        for (Future<List<Long>> result : results) {
            latencies.addAll(result.get());
        }
        Collections.sort(latencies);
        int count = latencies.size();
        System.out.println(1000.0 * count / millis + " " + latencies.get(count / 2) / 1e6 + " " + latencies.get((int) (count * 0.999)) / 1e6);
    }

    private static List<Long> run(String servers, long from, long until) throws Exception {
        List<Long> latencies = new ArrayList<>();
        byte[] value = new byte[100];
        try (ZooKeeper client = new ZooKeeper(servers, 30_000, event -> { })) {
            String path = client.create("/load-", value, ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL_SEQUENTIAL);
            for (long began = System.nanoTime(); began < until; began = System.nanoTime()) {
                if (ThreadLocalRandom.current().nextInt(10) == 0) {
                    client.setData(path, value, -1);
                } else {
                    client.getData(path, false, null);
                }
                if (began >= from) {
                    latencies.add(System.nanoTime() - began);
                }
            }
        }
        return latencies;
    }
}
