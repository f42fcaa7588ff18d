package reactor

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"

	"github.com/paddock-zk/paddock/wasm/abi"
)

// A logHandler turns the engine's log into outputs. The host adds the time.
type logHandler struct {
	outputs *abi.Batch
	level   slog.Level
	prefix  string
	fields  []any
}

func (r *Reactor) newLogger(level slog.Level) *slog.Logger {
	return slog.New(logHandler{outputs: &r.outputs, level: level})
}

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h logHandler) Handle(_ context.Context, record slog.Record) error {
	fields := append([]any{}, h.fields...)
	for attr := range record.Attrs {
		fields = h.appendField(fields, attr)
	}
	text, err := json.Marshal(abi.LogRecord{Level: record.Level, Message: record.Message, Fields: fields})
	if err == nil {
		h.outputs.Add(abi.Log, text)
	}
	return err
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.fields = h.appendField(slices.Clip(h.fields), attr)
	}
	return h
}

func (h logHandler) WithGroup(name string) slog.Handler {
	h.prefix += name + "."
	return h
}

func (h logHandler) appendField(fields []any, attr slog.Attr) []any {
	switch value := attr.Value.Resolve(); value.Kind() {
	case slog.KindInt64, slog.KindUint64, slog.KindBool:
		return append(fields, h.prefix+attr.Key, value.Any())
	default:
		return append(fields, h.prefix+attr.Key, value.String())
	}
}
