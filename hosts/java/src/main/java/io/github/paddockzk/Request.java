package io.github.paddockzk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.function.Function;
import java.util.stream.StreamSupport;

/**
 * A request that reached the server. A component that its op does not have is null.
 *
 * @param op ZooKeeper's name for the opcode, such as "create", "getData" or "multi"
 * @param items the steps of a multi or multiRead
 */
public record Request(
        long session, String op, String path, byte[] data, Integer version,
        Boolean watch, Boolean ephemeral, Boolean sequential, List<Request> items) {

    /** The data as UTF-8, or null. */
    public String text() {
        return data == null ? null : new String(data, UTF_8);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Request request && comparable().equals(request.comparable());
    }

    @Override
    public int hashCode() {
        return comparable().hashCode();
    }

    @Override
    public String toString() {
        return "Request[session=0x%x, op=%s, path=%s, data=%s, version=%s, watch=%s, ephemeral=%s, sequential=%s, items=%s]"
                .formatted(session, op, path, text(), version, watch, ephemeral, sequential, items);
    }

    /** A record would compare its array by identity. */
    private List<Object> comparable() {
        ByteBuffer content = data == null ? null : ByteBuffer.wrap(data);
        return Arrays.asList(session, op, path, content, version, watch, ephemeral, sequential, items);
    }

    static Request parse(String json) {
        return from(JsonParser.parseString(json));
    }

    static List<Request> parseList(String json) {
        return listFrom(JsonParser.parseString(json));
    }

    private static List<Request> listFrom(JsonElement list) {
        return StreamSupport.stream(list.getAsJsonArray().spliterator(), false).map(Request::from).toList();
    }

    private static Request from(JsonElement element) {
        JsonObject json = element.getAsJsonObject();
        return new Request(
                json.get("session").getAsLong(),
                json.get("op").getAsString(),
                optional(json, "path", JsonElement::getAsString),
                optional(json, "data", base64 -> Base64.getDecoder().decode(base64.getAsString())),
                optional(json, "version", JsonElement::getAsInt),
                optional(json, "watch", JsonElement::getAsBoolean),
                optional(json, "ephemeral", JsonElement::getAsBoolean),
                optional(json, "sequential", JsonElement::getAsBoolean),
                optional(json, "items", Request::listFrom));
    }

    private static <T> T optional(JsonObject json, String key, Function<JsonElement, T> convert) {
        return json.has(key) ? convert.apply(json.get(key)) : null;
    }
}
