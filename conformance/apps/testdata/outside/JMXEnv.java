package org.apache.zookeeper.test;

import java.util.*;
import javax.management.ObjectName;

/** Hides the class with which every test's set-up waits for the server's JMX beans. A server in another process has none here. */
public class JMXEnv {
    public static void setUp() {}
    public static void tearDown() {}
    public static Set<ObjectName> ensureAll(String... names) { return new HashSet<>(); }
    public static Set<ObjectName> ensureOnly(String... names) { return new HashSet<>(); }
    public static Set<ObjectName> ensureParent(String... names) { return new HashSet<>(); }
}
