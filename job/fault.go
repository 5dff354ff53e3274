package job

import (
	"errors"
	"fmt"
)

// Exit statuses of our own. Any other status is a rank's.
const (
	StatusUsage         = 2
	StatusTimeout       = 124
	StatusLaunch        = 125
	StatusNotExecutable = 126
	StatusNotFound      = 127
	// StatusSignal plus a signal's number is the status of a process that the signal ended.
	StatusSignal = 128
)

// A Fault is an error that decides the launcher's exit status.
type Fault struct {
	Status int
	Err    error
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// ErrOutside is part of the error for a host that a job may not use.
var ErrOutside = errors.New("which is outside")

// Faultf returns an error that ends the launcher with the given status.
func Faultf(status int, format string, args ...any) error {
	return &Fault{Status: status, Err: fmt.Errorf(format, args...)}
}

// Usagef returns an error in what the user typed or wrote.
func Usagef(format string, args ...any) error {
	return Faultf(StatusUsage, format, args...)
}

// StatusOf gives the exit status for err. An error with no Fault inside is a failed launch.
func StatusOf(err error) int {
	if err == nil {
		return 0
	}
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault.Status
	}
	return StatusLaunch
}
