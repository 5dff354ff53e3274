package launcher

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"

	"mpishim/job"
)

// maxFaultsShown keeps the message of a large job readable.
const maxFaultsShown = 8

// Faults gathers what is wrong on several hosts, and says each thing once.
type Faults []hostFault

type hostFault struct {
	hosts  []string
	status int
	text   string
	// kind is the text without the host's name.
	kind string
}

// Add notes a fault of one host, or with host "" of the job.
func (f *Faults) Add(host string, status int, text string) {
	kind := text
	if host != "" {
		kind = strings.ReplaceAll(text, host, "")
	}
	place := slices.IndexFunc(*f, func(fault hostFault) bool { return fault.kind == kind || fault.text == text })
	if place < 0 {
		place, *f = len(*f), append(*f, hostFault{status: status, text: text, kind: kind})
	}
	if host != "" {
		(*f)[place].hosts = append((*f)[place].hosts, host)
	}
}

// Err returns all faults as one error with the first one's status, or nil.
func (f Faults) Err() error {
	if len(f) == 0 {
		return nil
	}
	all := &multierror.Error{ErrorFormat: func(faults []error) string { return errors.Join(faults...).Error() }}
	for _, fault := range f[:min(len(f), maxFaultsShown)] {
		where := ""
		if len(fault.hosts) > 0 {
			where = "on " + job.FoldHosts(fault.hosts) + ": "
		}
		all = multierror.Append(all, job.Faultf(fault.status, "%s%s", where, fault.text))
	}
	var others []string
	for _, fault := range f[min(len(f), maxFaultsShown):] {
		others = append(others, fault.hosts...)
	}
	if len(others) > 0 {
		all = multierror.Append(all, errors.New("the launch also failed on "+job.FoldHosts(others)))
	}
	return all
}

// adviceFor recognises what a shell or scheduler says when it cannot run our binary.
func adviceFor(said, self string) string {
	said = strings.ToLower(said)
	switch {
	case strings.Contains(said, "another version of mpishim"):
		return otherVersion(self)
	case strings.Contains(said, "too many open files"):
		return "raise the hard limit, ulimit -Hn, or narrow the tree with --shim-fanout"
	case !strings.Contains(said, strings.ToLower(self)):
		return ""
	case strings.Contains(said, "format"), strings.Contains(said, "cannot execute binary"):
		return "that host has another architecture; put a build for it beside this one, named by uname -m, as in " + self + ".aarch64"
	case strings.Contains(said, "no such file"), strings.Contains(said, "not found"):
		return "install mpishim as " + self + " on every host, or in a folder that they share"
	}
	return ""
}

func otherVersion(self string) string {
	return self + " is another version there; install the same mpishim on every host"
}
