package io.github.paddockzk;

/** A partition between the server and some clients. It ends at {@link #resume}, or at the end of a try block. */
public final class Stall implements AutoCloseable {
    private final Loop loop;
    private final int number;

    Stall(Loop loop, int number) {
        this.loop = loop;
        this.number = number;
    }

    /** Ends the stall, unless it has ended. What was held back then arrives. */
    public void resume() {
        if (!loop.isClosed()) {
            loop.call(Command.RESUME.with(number));
        }
    }

    @Override
    public void close() {
        resume();
    }
}
