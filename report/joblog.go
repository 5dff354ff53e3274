package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/syslog"
	"os"
	"strings"
	"syscall"
	"time"

	"mpishim/config"
)

// jobLogWait is how long a dead file server or a full syslog socket may keep a finished job.
const jobLogWait = 2 * time.Second

// appendJobLog adds a line to a file, to "syslog", or to the syslog socket in "syslog:PATH".
func appendJobLog(target string, line []byte) error {
	done := make(chan error, 1)
	go func() {
		log, err := openJobLog(target)
		if err == nil {
			// One write, so that the lines of jobs that end together do not mix.
			_, err = log.Write(line)
			err = errors.Join(err, log.Close())
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(jobLogWait):
		return fmt.Errorf("%s took no line within %s", target, jobLogWait)
	}
}

func openJobLog(target string) (io.WriteCloser, error) {
	if config.IsSyslog(target) {
		network := ""
		_, socket, named := strings.Cut(target, ":")
		if named {
			network = "unixgram"
		}
		return syslog.Dial(network, socket, syslog.LOG_USER|syslog.LOG_INFO, ownName)
	}
	// In a folder like /tmp, the kernel refuses O_CREAT for another user's file.
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_APPEND|syscall.O_NOCTTY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return os.OpenFile(target, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	}
	return file, err
}
