package io.github.paddockzk.junit;

import io.github.paddockzk.ZkServer;
import io.github.paddockzk.ZkServerBuilder;
import java.util.function.Consumer;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives each test a server of its own, as a {@link ZkServer} parameter, and closes it afterwards.
 *
 * <p>The test's constructor and its BeforeEach and AfterEach methods get the same one. A BeforeAll
 * method gets one that lasts for the class. The extension holds no server itself, so tests may run in parallel.
 */
public final class ZkServerExtension implements ParameterResolver {
    private final Consumer<ZkServerBuilder> configure;

    /** The default options, for ExtendWith. */
    public ZkServerExtension() {
        this(builder -> { });
    }

    /** Other options, for RegisterExtension. */
    public ZkServerExtension(Consumer<ZkServerBuilder> configure) {
        this.configure = configure;
    }

    @Override
    public ExtensionContextScope getTestInstantiationExtensionContextScope(ExtensionContext root) {
        return ExtensionContextScope.TEST_METHOD;
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == ZkServer.class;
    }

    @Override
    public ZkServer resolveParameter(ParameterContext parameter, ExtensionContext context) {
        // A store also shows its parent's values, so the key must tell a test from its class.
        return context.getStore(Namespace.create(this))
                .getOrComputeIfAbsent(context.getUniqueId(), id -> start(), Started.class)
                .server();
    }

    private Started start() {
        ZkServerBuilder builder = ZkServer.builder();
        configure.accept(builder);
        return new Started(builder.start());
    }

    @SuppressWarnings("deprecation") // before 5.13, JUnit closes only a CloseableResource
    private record Started(ZkServer server) implements AutoCloseable, ExtensionContext.Store.CloseableResource {
        @Override
        public void close() {
            server.close();
        }
    }
}
