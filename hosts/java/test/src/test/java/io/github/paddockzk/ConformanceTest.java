package io.github.paddockzk;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ConformanceTest {
    private static String outputOf(Process process) throws Exception {
        return new String(process.getInputStream().readAllBytes(), UTF_8);
    }

    private static void need(boolean present, String what) {
        assertTrue(present || !"true".equals(System.getenv("CI")), "needs " + what);
        assumeTrue(present, "needs " + what);
    }

    @Test
    void theConformanceScriptsWithNoneOfZooKeepersJars() throws Exception {
        var go = new ProcessBuilder("go", "test", "./conformance", "-count=1", "-v", "-run", "^TestPipe$",
                "-pipe", "java -XX:TieredStopAtLevel=1 " + Bridge.class.getName());
        go.environment().put("CLASSPATH", Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(Pattern.compile("test-classes|paddock-zk-.*jar|chicory|gson").asPredicate())
                .collect(Collectors.joining(File.pathSeparator)));
        Process process = go.directory(new File(System.getenv("PADDOCK_CHECKOUT"))).redirectErrorStream(true).start();
        String output = outputOf(process);
        assertTrue(output.contains("--- PASS: TestPipe ("), output);
        assertEquals(0, process.waitFor());
    }

    @Test
    void curatorsRecipes() throws Exception {
        Path suite = Path.of(System.getenv().getOrDefault("PADDOCK_SHARED", ""), "clients/curator");
        need(Files.exists(suite), "clients/curator in the folder $PADDOCK_SHARED");
        try (var server = ZkServer.builder().setting("znode.container.checkIntervalMs", 1000).start()) {
            String output = outputOf(new ProcessBuilder(suite.toString(), server.address()).redirectErrorStream(true).start());
            need(!output.contains("curator: MISSING: "), output);
            assertTrue(output.contains("curator: 9 passed, 0 failed"), output);
        }
    }
}
