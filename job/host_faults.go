package job

import (
	"errors"
	"slices"
	"strings"

	"mpishim/internal/hostlist"

	"github.com/hashicorp/go-multierror"
)

// maxFaultsShown keeps the message of a large job readable.
const maxFaultsShown = 8

// HostFaults gathers what is wrong on several hosts, and says each thing once.
type HostFaults []hostFault

type hostFault struct {
	hosts  []string
	status int
	text   string
	// kind is the text without the host's name.
	kind string
}

// Add notes a fault of one host, or with host "" of the job.
func (f *HostFaults) Add(host string, status int, text string) {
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
func (f HostFaults) Err() error {
	if len(f) == 0 {
		return nil
	}
	all := &multierror.Error{ErrorFormat: func(faults []error) string { return errors.Join(faults...).Error() }}
	for _, fault := range f[:min(len(f), maxFaultsShown)] {
		where := ""
		if len(fault.hosts) > 0 {
			where = "on " + hostlist.Fold(fault.hosts) + ": "
		}
		all = multierror.Append(all, Faultf(fault.status, "%s%s", where, fault.text))
	}
	var others []string
	for _, fault := range f[min(len(f), maxFaultsShown):] {
		others = append(others, fault.hosts...)
	}
	if len(others) > 0 {
		all = multierror.Append(all, errors.New("the launch also failed on "+hostlist.Fold(others)))
	}
	return all
}
