import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.*;
import org.apache.kafka.common.serialization.*;

/** Carries out the steps of kafka_test.go, one to a line, and answers each with a line. It exits at the first that fails. */
public class KafkaUser {
    static final int PARTITIONS = 6;
    static final Map<String, Object> settings = new HashMap<>();
    static final AtomicInteger records = new AtomicInteger(), topics = new AtomicInteger(); // those below these were acknowledged
    static final List<Thread> load = new ArrayList<>();
    static volatile boolean stopping;
    static Admin admin;

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        settings.put("bootstrap.servers", args[0]);
        admin = Admin.create(settings);
        BufferedReader steps = new BufferedReader(new InputStreamReader(System.in));
        for (String step; (step = steps.readLine()) != null; ) {
            String[] words = step.split(" ");
            switch (words[0]) {
                case "brokers" -> await(step, () -> admin.describeCluster().nodes().get().size() == Integer.parseInt(words[1]));
                case "topics" -> manageTopics();
                case "in-sync" -> awaitInSync();
                case "load" -> startLoad();
                case "progress" -> awaitProgress();
                case "verify" -> verify();
                default -> throw new IllegalArgumentException(step);
            }
            System.out.println(records + " records and " + topics + " topics are acknowledged");
        }
        System.exit(0);
    }

    static void manageTopics() throws Exception {
        admin.createTopics(List.of(new NewTopic("load", 2, (short) 3), new NewTopic("doomed", 1, (short) 3))).all().get();
        await("both topics", () -> admin.listTopics().names().get().equals(Set.of("load", "doomed")));
        admin.createPartitions(Map.of("load", NewPartitions.increaseTo(PARTITIONS))).all().get();
        ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, "load");
        AlterConfigOp retention = new AlterConfigOp(new ConfigEntry("retention.ms", "123456789"), AlterConfigOp.OpType.SET);
        admin.incrementalAlterConfigs(Map.of(topic, List.of(retention))).all().get();
        await("the new retention", () -> admin.describeConfigs(List.of(topic)).all().get().get(topic).get("retention.ms").value().equals("123456789"));
        admin.deleteTopics(List.of("doomed")).all().get();
        await("the deletion", () -> admin.listTopics().names().get().equals(Set.of("load")));
        awaitInSync();
    }

    static void awaitInSync() throws Exception {
        await("three replicas of each partition", () -> admin.describeTopics(List.of("load")).allTopicNames().get().get("load")
            .partitions().stream().filter(partition -> partition.isr().size() == 3).count() == PARTITIONS);
    }

    /** Records need ZooKeeper only when a leader or a replica changes, so topics are created too. */
    static void startLoad() {
        Producer<Integer, Integer> producer = new KafkaProducer<>(settings, new IntegerSerializer(), new IntegerSerializer());
        repeat(20, () -> {
            int next = records.get();
            producer.send(new ProducerRecord<>("load", next % PARTITIONS, next, next)).get();
            return records.incrementAndGet();
        });
        repeat(500, () -> {
            try {
                admin.createTopics(List.of(new NewTopic("topic-" + topics, 1, (short) 2))).all().get();
            } catch (ExecutionException e) {
                if (e.getCause() instanceof RetriableException) return 0;
                if (!(e.getCause() instanceof TopicExistsException)) throw e; // an earlier try made it
            }
            return topics.incrementAndGet();
        });
    }

    static void repeat(int pauseMs, Callable<Integer> work) {
        Thread thread = new Thread(() -> {
            try {
                for (; !stopping; Thread.sleep(pauseMs)) work.call();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
        load.add(thread);
        thread.start();
    }

    static void awaitProgress() throws Exception {
        int wantRecords = records.get() + 100, wantTopics = topics.get() + 3;
        await("more records and topics", () -> records.get() >= wantRecords && topics.get() >= wantTopics);
    }

    static void verify() throws Exception {
        stopping = true;
        for (Thread thread : load) thread.join();
        List<String> names = new ArrayList<>();
        for (int i = 0; i < topics.get(); i++) names.add("topic-" + i);
        await("a leader for every topic", () -> admin.describeTopics(names).allTopicNames().get().values().stream()
            .allMatch(topic -> topic.partitions().get(0).leader() != null));

        Consumer<Integer, Integer> consumer = new KafkaConsumer<>(settings, new IntegerDeserializer(), new IntegerDeserializer());
        consumer.assign(consumer.partitionsFor("load").stream().map(p -> new TopicPartition("load", p.partition())).toList());
        consumer.seekToBeginning(consumer.assignment());
        AtomicInteger read = new AtomicInteger();
        await("every record", () -> {
            for (ConsumerRecord<Integer, Integer> record : consumer.poll(Duration.ofSeconds(1))) {
                if (record.value() != record.offset() * PARTITIONS + record.partition()) throw new AssertionError("out of place: " + record);
                read.incrementAndGet();
            }
            return read.get() == records.get();
        });
    }

    static void await(String what, Callable<Boolean> ready) throws Exception {
        for (long end = System.nanoTime() + TimeUnit.MINUTES.toNanos(4); System.nanoTime() < end; Thread.sleep(200)) {
            try {
                if (ready.call()) return;
            } catch (ExecutionException e) {
                if (!(e.getCause() instanceof RetriableException)) throw e;
            }
        }
        throw new AssertionError("waited 4 minutes for " + what);
    }
}
