package dialect

import (
	"fmt"
	"strconv"

	"mpishim/job"
)

// A hostKey is a KEY=VALUE after a host's name in a host file. "-" may stand for "_" in its names.
type hostKey struct {
	censusRow
	set func(entry *job.HostEntry, value string) error
}

func hostKeys() []hostKey {
	return []hostKey{
		{censusRow{honoured, byOpenMPI, "slots slot cpu count", "The host's slots"}, func(entry *job.HostEntry, value string) (err error) {
			entry.Slots, err = parseSlots(value)
			entry.Counted = true
			return err
		}},
		{censusRow{honoured, byOpenMPI, "max_slots slots_max max_cpu cpu_max max_count count_max", "The most ranks that it may take"},
			func(entry *job.HostEntry, value string) (err error) {
				entry.MaxSlots, err = parseCount(value, 0)
				return err
			}},
		{censusRow{honoured, byAll, "user username user_name", "The login for ssh"}, func(entry *job.HostEntry, value string) error {
			entry.User = value
			return checkName(value, "user")
		}},
		{censusRow{honoured, byOpenMPI, "port", "The port for ssh"}, func(entry *job.HostEntry, value string) error {
			port, err := strconv.ParseUint(value, 10, 16)
			if entry.Port = int32(port); err != nil || port == 0 {
				return fmt.Errorf("%q is not a port from 1 to 65535", shortened(value))
			}
			return nil
		}},
		{censusRow{honoured, byHydra, "binding", "`-bind-to`, for this host"}, func(entry *job.HostEntry, value string) (err error) {
			entry.Binding = new(job.HydraBinding)
			*entry.Binding, err = parseHydraBinding(value, "")
			return err
		}},
		{censusRow{handedOver, byHydra, "ifhn", otherName}, func(*job.HostEntry, string) error { return lacking("ifhn=", otherName) }},
	}
}

const otherName = "We give the library no other name for a host"
