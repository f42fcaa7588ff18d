package io.github.paddockzk;

/** The commands of docs/abi.md. */
enum Command {
    OPEN(1),
    CLOSE(2),
    CLOCK(3),
    CONNECT(4),
    RECEIVE(5),
    SENT(6),
    DISCONNECT(7),
    EXPIRE_SESSION(13),
    CRASH(17),
    OPEN_VIEW(51),
    NEW_FIXTURE(71),
    SEED_FILE(72),
    SEED_NODE(73),
    START(74),
    STOP(75),
    STEP(76),
    ADVANCE(77),
    NOW(78),
    DROP_CONNECTIONS(79),
    STALL(80),
    RESUME(81),
    LOSE_NEXT_REPLY(82),
    REQUESTS(83),
    CLEAR_REQUESTS(84),
    EXPORT_FILES(85);

    static final int ENTROPY_BYTES = 32;

    private final int kind;

    Command(int kind) {
        this.kind = kind;
    }

    /** Encodes this command with its fields. */
    byte[] with(Object... fields) {
        return Fields.encode(kind, Fields.encode(fields));
    }
}
