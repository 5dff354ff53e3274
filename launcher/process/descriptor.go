package process

import "syscall"

// WithDescriptor lends a file's or a socket's descriptor to use, which is not called once that is closed.
// File.Fd would make it blocking, and so change flags that we may share with the user's shell.
func WithDescriptor(file syscall.Conn, use func(descriptor int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) { use(int(descriptor)) })
	}
}
