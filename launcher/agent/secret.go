package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/link"
)

const (
	// secretWait covers a network file system that is slow to show a new file.
	secretWait = 3 * time.Second
	maxSecret  = 256
)

// takeSecret also removes the secret from the environment that ranks and helpers draw on.
func (i Invocation) takeSecret(sys *machine.System) (link.Secret, error) {
	secret := link.Secret(sys.Env.Get(SecretVariable))
	sys.Env = sys.Env.Without(job.Names{SecretVariable})
	if i.SecretFile == "" {
		if secret == "" && len(i.Call) > 0 {
			return "", errors.New(SecretVariable + " did not arrive; let the scheduler pass it on, or use --shim-bootstrap ssh")
		}
		return secret, nil
	}
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		secret, err := readSecret(i.SecretFile)
		if err == nil {
			return secret, nil
		}
		if time.Since(start) > secretWait {
			return "", job.Faultf(StatusNoSecret, "cannot read the job's secret: %w", err)
		}
	}
}

// readSecret takes only a private file of our own. The name shows on our command line, and where the
// folder is not shared after all, another user could fill the gap with a secret that they know.
func readSecret(name string) (link.Secret, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if status, ok := info.Sys().(*syscall.Stat_t); !ok || int(status.Uid) != os.Geteuid() || info.Mode()&^0o700 != 0 {
		return "", fmt.Errorf("%s is not a private file of this user", name)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxSecret))
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("%s is empty", name)
	}
	return link.Secret(text), err
}
