package commands

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const logOff = "off"

// newLog returns the diagnostic log for the setting "log". It goes to standard error.
func (a *app) newLog(setting string) *zap.Logger {
	level, err := zapcore.ParseLevel(setting)
	if setting == "" || err != nil {
		return zap.NewNop()
	}
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", NameKey: "name", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime: func(at time.Time, to zapcore.PrimitiveArrayEncoder) {
			to.AppendString(a.name + at.Format(": 15:04:05.000000"))
		},
	})
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(a.stderr), level)).Named(a.sys.Hostname)
}
