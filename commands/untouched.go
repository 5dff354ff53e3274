package commands

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/mpi"
	"mpishim/plan"
)

// becomeVendor replaces this process with the vendor's launcher. It returns only for a dry run, or with an error.
func (a *app) becomeVendor(command *plan.Command, untouched *job.Plan) error {
	if untouched.Request.Action.IsDryRun() {
		return a.DryRun(untouched)
	}
	a.HandedOver(untouched)
	for name, text := range command.Sys.Texts {
		if err := refill(name, text); err != nil {
			return fmt.Errorf("cannot hand the pipe %s on: %w; use a plain file", name, err)
		}
	}
	a.signals.Release()
	argv := untouched.Command.Argv
	return fmt.Errorf("cannot run %s: %w", argv[0], syscall.Exec(argv[0], argv, untouched.Command.Env))
}

// stepAside becomes the vendor's file of our name when the vendor's own mpirun has called us in its place.
// Whoever calls that mpirun by its path has chosen the vendor's launcher.
func (a *app) stepAside(alias mpi.Alias, args []string) error {
	if alias.CallerSets == "" || !a.sys.Env.Has(alias.CallerSets) {
		return nil
	}
	launcher := mpi.OnPath(a.sys, alias.Name, a.self).Other
	if launcher == "" {
		return nil
	}
	return fmt.Errorf("cannot run %s: %w", launcher, syscall.Exec(launcher, append([]string{launcher}, args...), a.sys.Env))
}

// refill puts what we have read from a pipe such as <(...) back behind its descriptor.
func refill(name, text string) error {
	descriptor, err := strconv.Atoi(strings.TrimPrefix(strings.Replace(name, "/dev/stdin", "0", 1), "/dev/fd/"))
	if err != nil {
		return errors.New("it has been read")
	}
	kept, err := unix.MemfdCreate("pipe", unix.MFD_CLOEXEC)
	if err == nil {
		_, err = unix.Pwrite(kept, []byte(text), 0)
	}
	if err != nil {
		return err
	}
	return unix.Dup3(kept, descriptor, 0)
}
