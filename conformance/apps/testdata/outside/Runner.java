package outside;

import java.io.*;
import java.util.List;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.*;
import org.junit.platform.launcher.core.*;

/**
 * Runs the tests of one class: those in the list that follows it, or all if that is empty.
 * It asks zookeeper_test.go for servers, and gives it the results, in lines of fields between tabs.
 */
public class Runner implements TestExecutionListener {
    private static final PrintStream requests = System.out;
    private static final BufferedReader answers = new BufferedReader(new InputStreamReader(System.in));
    private static volatile boolean usedServer;

    public static void main(String[] args) {
        System.setOut(System.err);
        System.setProperty("zookeeper.serverCnxnFactory", Factory.class.getName());
        // ZooKeeper's build gives its tests this one.
        System.setProperty("zookeeper.DigestAuthenticationProvider.superDigest", "super:D/InIHSb7yEEbrWz8b9l71RjZJU=");
        LauncherFactory.create().execute(LauncherDiscoveryRequestBuilder.request()
            .selectors(DiscoverySelectors.selectClass(args[0]))
            .filters((PostDiscoveryFilter) test -> FilterResult.includedIf(args[1].isEmpty()
                || test.getSource().orElse(null) instanceof MethodSource method && List.of(args[1].split(",")).contains(method.getMethodName())))
            .configurationParameter("junit.jupiter.execution.timeout.default", "5 m")
            .build(), new Runner());
        System.exit(0);
    }

    static synchronized void ask(String request) throws IOException {
        usedServer = true;
        requests.println(request);
        String failure = answers.readLine();
        if (!failure.isEmpty()) throw new IOException("the server did not start: " + failure);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (!test.isTest()) {
            result.getThrowable().ifPresent(Throwable::printStackTrace); // why a whole class did not run
            return;
        }
        String name = ((MethodSource) test.getSource().get()).getMethodName();
        String invocation = test.getUniqueIdObject().getLastSegment().getValue();
        if (invocation.startsWith("#")) name += "[" + invocation.substring(1) + "]";
        String failure = result.getThrowable().map(Runner::describe).orElse(usedServer ? "" : "it used no outside server");
        requests.println("result\t" + name + "\t" + failure);
        usedServer = false;
    }

    private static String describe(Throwable failure) {
        String text = failure.toString().replaceAll("\\s+", " ");
        text = text.substring(0, Math.min(text.length(), 500));
        for (StackTraceElement frame : failure.getStackTrace()) {
            if (frame.getClassName().endsWith("Test")) return text + " at " + frame;
        }
        return text;
    }
}
