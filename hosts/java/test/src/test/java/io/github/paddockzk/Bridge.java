package io.github.paddockzk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/** Lets the conformance suite drive the installed jar over standard input and output: see docs/conformance.md. */
final class Bridge {
    private static final Map<Integer, Guest> GUESTS = new HashMap<>();

    private Bridge() {
    }

    public static void main(String[] args) throws IOException {
        while (true) {
            ByteBuffer length = ByteBuffer.wrap(System.in.readNBytes(Integer.BYTES));
            if (!length.hasRemaining()) {
                return;
            }
            ByteBuffer request = ByteBuffer.wrap(System.in.readNBytes(length.getInt()));
            byte[] response;
            try {
                response = Fields.encode("", answer(Fields.text(request), request.getInt(), Fields.bytes(request)));
            } catch (ServerFailedException e) {
                response = Fields.encode(e.getMessage(), "");
            }
            System.out.write(Fields.encode(response));
            System.out.flush();
        }
    }

    private static byte[] answer(String op, int number, byte[] data) {
        byte[] response = {};
        switch (op) {
            case "create" -> GUESTS.put(number, new Guest());
            case "call" -> response = GUESTS.get(number).call(data);
            case "discard" -> GUESTS.remove(number);
            case "serve" -> response = ZkServer.start().address().getBytes(UTF_8);
            default -> throw new IllegalArgumentException(op);
        }
        return response;
    }
}
