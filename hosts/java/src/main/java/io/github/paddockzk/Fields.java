package io.github.paddockzk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** The types of docs/abi.md that ByteBuffer lacks. */
final class Fields {
    private Fields() {
    }

    /** Encodes each Integer, Long, String, byte[] or long[]. The last three start with their length. */
    static byte[] encode(Object... fields) {
        Object[] values = Arrays.stream(fields)
                .map(field -> field instanceof String text ? text.getBytes(UTF_8) : field)
                .toArray();
        ByteBuffer out = ByteBuffer.allocate(Arrays.stream(values).mapToInt(Fields::size).sum());
        for (Object value : values) {
            if (value instanceof byte[] bytes) {
                out.putInt(bytes.length).put(bytes);
            } else if (value instanceof long[] numbers) {
                out.putInt(numbers.length);
                Arrays.stream(numbers).forEach(out::putLong);
            } else if (value instanceof Long number) {
                out.putLong(number);
            } else {
                out.putInt((Integer) value);
            }
        }
        return out.array();
    }

    private static int size(Object value) {
        if (value instanceof byte[] bytes) {
            return Integer.BYTES + bytes.length;
        }
        if (value instanceof long[] numbers) {
            return Integer.BYTES + numbers.length * Long.BYTES;
        }
        return value instanceof Long ? Long.BYTES : Integer.BYTES;
    }

    static boolean bool(ByteBuffer in) {
        return in.get() != 0;
    }

    /** Takes a field of bytes, without copying it. */
    static ByteBuffer slice(ByteBuffer in) {
        int length = Math.max(in.getInt(), 0);
        ByteBuffer field = in.slice(in.position(), length);
        in.position(in.position() + length);
        return field;
    }

    static byte[] bytes(ByteBuffer in) {
        ByteBuffer field = slice(in);
        byte[] bytes = new byte[field.remaining()];
        field.get(bytes);
        return bytes;
    }

    static String text(ByteBuffer in) {
        return new String(bytes(in), UTF_8);
    }
}
