package wireup

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// transfer is recv or send. It cannot block, so the scheduler need not hear of it.
func transfer(call uintptr, descriptor int, data []byte) (int, error) {
	for {
		length, _, errno := unix.RawSyscall6(call, uintptr(descriptor),
			uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0) //nolint:gosec // as x/sys does
		switch {
		case errno == 0:
			return int(length), nil
		case !errors.Is(errno, unix.EINTR):
			return 0, errno
		}
	}
}
