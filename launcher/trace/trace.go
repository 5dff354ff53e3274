// Package trace is the diagnostic log. It stands on zap's core alone: the zap package itself brings
// in net/http and crypto/tls, whose initialisation would take a tenth of a one-rank launch.
package trace

import (
	"fmt"
	"io"
	"time"

	"go.uber.org/zap/zapcore"
)

// A Log takes notes on a launch. A nil Log drops them.
type Log struct {
	encoder      zapcore.Encoder
	host, prefix string
	// out takes one whole line at a time, from any goroutine.
	out io.Writer
}

// New returns a log whose lines begin with the program's name, the time and the host.
func New(to io.Writer, program, host string) *Log {
	return newLog(to, program+": ", host, zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", NameKey: "host", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime: zapcore.TimeEncoderOfLayout("15:04:05.000000"),
	}))
}

// NewJSON returns a log whose lines are JSON objects.
func NewJSON(to io.Writer, host string) *Log {
	return newLog(to, "", host, zapcore.NewJSONEncoder(zapcore.EncoderConfig{
		LevelKey: "level", TimeKey: "time", NameKey: "host", MessageKey: "message",
		EncodeLevel: zapcore.LowercaseLevelEncoder, EncodeTime: zapcore.RFC3339NanoTimeEncoder,
	}))
}

func newLog(to io.Writer, prefix, host string, encoder zapcore.Encoder) *Log {
	return &Log{encoder: encoder, host: host, prefix: prefix, out: zapcore.Lock(zapcore.AddSync(to))}
}

// Through returns a log like l that hands its lines, without the program's name, to send, which may keep them.
func (l *Log) Through(send func(line []byte)) *Log {
	if l == nil {
		return nil
	}
	return &Log{encoder: l.encoder, host: l.host, out: sender(send)}
}

type sender func(line []byte)

func (send sender) Write(line []byte) (int, error) {
	send(line)
	return len(line), nil
}

// Pass writes a finished line, such as one from the log of another host.
func (l *Log) Pass(line []byte) {
	if l != nil {
		_, _ = l.out.Write(append([]byte(l.prefix), line...))
	}
}

// Note writes a message, with details that are names and values in turn.
func (l *Log) Note(message string, details ...any) {
	if l == nil {
		return
	}
	var fields []zapcore.Field
	for i := 0; i+1 < len(details); i += 2 {
		field := zapcore.Field{Key: fmt.Sprint(details[i]), Type: zapcore.ReflectType, Interface: details[i+1]}
		if _, isError := field.Interface.(error); isError {
			field.Type = zapcore.ErrorType
		}
		fields = append(fields, field)
	}
	entry := zapcore.Entry{Level: zapcore.DebugLevel, Time: time.Now(), LoggerName: l.host, Message: message}
	if line, err := l.encoder.EncodeEntry(entry, fields); err == nil {
		l.Pass(line.Bytes())
		line.Free()
	}
}
