package io.github.paddockzk;

import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A server's thread, and the way to it from the others.
 *
 * <p>Only this thread runs the module, because Chicory traps when its thread is interrupted, and tests do get interrupted.
 */
final class Loop {
    private static final String CLOSED = "the server is closed: use stop for one that is to come back";
    /** Each of Go's frames takes one or more of the JVM's. */
    private static final long STACK_BYTES = 16 << 20;

    private record Control<T>(Function<Fixture, T> action, CompletableFuture<T> result) {
        void run(Fixture fixture) {
            result.completeAsync(() -> action.apply(fixture), Runnable::run);
        }
    }

    private final Fixture fixture;
    private final Thread thread;
    private final Queue<Control<?>> controls = new ConcurrentLinkedQueue<>(); // added to only under the lock, until closed
    private volatile boolean closed;
    private boolean failureThrown;

    private Loop(Fixture fixture, Control<?> first) {
        this.fixture = fixture;
        thread = new Thread(null, () -> run(first), "paddock-zk", STACK_BYTES);
        thread.setDaemon(true);
    }

    /** Takes over the fixture, and opens it before any client is accepted. */
    static Loop start(Fixture fixture, Supplier<String> options) {
        Control<?> open = new Control<>(opening -> opening.open(options.get()), new CompletableFuture<>());
        Loop loop = new Loop(fixture, open);
        loop.thread.start();
        try {
            await(open.result());
        } catch (RuntimeException e) {
            loop.join();
            throw e;
        }
        return loop;
    }

    boolean isClosed() {
        return closed;
    }

    Fixture.Reply call(byte[] commands) {
        return control(running -> running.call(commands));
    }

    /** Runs an action on the server's thread, after the input that has arrived, and waits for it. */
    <T> T control(Function<Fixture, T> action) {
        refuseOwnThread();
        Control<T> control = new Control<>(action, new CompletableFuture<>());
        synchronized (this) {
            if (closed) {
                throw new RefusedException(CLOSED);
            }
            controls.add(control);
            fixture.sockets().wake();
        }
        return await(control.result());
    }

    void close() {
        refuseOwnThread();
        markClosed();
        join();
        synchronized (this) {
            if (fixture.failure() != null && !failureThrown) {
                failureThrown = true;
                throw fixture.failure().copy();
            }
        }
    }

    private synchronized void markClosed() {
        if (!closed) {
            closed = true;
            fixture.sockets().wake();
        }
    }

    private void refuseOwnThread() {
        if (Thread.currentThread() == thread) {
            throw new RefusedException(
                    "a callback or logger runs on the server's thread, and cannot control it: use an Async callback");
        }
    }

    private void run(Control<?> open) {
        try {
            open.run(fixture);
            if (!open.result().isCompletedExceptionally()) {
                serve();
            }
        } catch (IOException | RuntimeException | Error e) {
            fixture.abandon(new ServerFailedException("the server's thread failed: " + e, e));
        } finally {
            markClosed();
            controls.forEach(control -> control.result().completeExceptionally(new RefusedException(CLOSED)));
            fixture.close();
        }
    }

    private void serve() throws IOException {
        while (!closed) {
            // A control that was asked for before the turn comes after all that its caller had sent.
            int controlCount = controls.size();
            fixture.turn(controlCount == 0);
            for (int i = 0; i < controlCount; i++) {
                controls.remove().run(fixture);
            }
        }
        fixture.stop();
    }

    /** Throws a new exception, so that the stack is the caller's. */
    private static <T> T await(CompletableFuture<T> result) {
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof RefusedException refusal) {
                throw new RefusedException(refusal.getMessage());
            }
            if (e.getCause() instanceof ServerFailedException failure) {
                throw failure.copy();
            }
            throw new ServerFailedException("the server's thread failed: " + e.getCause(), e.getCause());
        }
    }

    /** Waits through interrupts, so that a test that has timed out leaves no thread either. */
    private void join() {
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
