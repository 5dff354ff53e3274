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
	core zapcore.Core
	host string
}

// New returns a log whose lines begin with the program's name, the time and the host.
func New(to io.Writer, program, host string) *Log {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", NameKey: "host", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime: func(at time.Time, line zapcore.PrimitiveArrayEncoder) {
			line.AppendString(program + at.Format(": 15:04:05.000000"))
		},
	})
	return &Log{core: zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(to)), zapcore.DebugLevel), host: host}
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
	_ = l.core.Write(zapcore.Entry{Time: time.Now(), LoggerName: l.host, Message: message}, fields)
}
