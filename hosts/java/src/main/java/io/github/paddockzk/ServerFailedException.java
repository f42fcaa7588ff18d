package io.github.paddockzk;

/** The server has stopped by itself, as after a WebAssembly trap. */
public final class ServerFailedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    ServerFailedException(String message, Throwable cause) {
        super(message, cause);
    }

    /** A new exception, since try-with-resources cannot suppress one with itself. */
    ServerFailedException copy() {
        return new ServerFailedException(getMessage(), getCause());
    }
}
