package io.github.paddockzk;

/** An option or a control was misused, or the server cannot start on its files. */
public final class RefusedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    RefusedException(String message) {
        super(message);
    }
}
