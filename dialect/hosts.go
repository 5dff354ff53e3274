package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers"
)

// hostOptions holds the job-wide options about finding and reaching hosts.
type hostOptions struct {
	file     string
	fileKind job.HostListKind
	appFile  bool
	// listed counts the hosts of all lists, outside host files.
	listed int

	launcher, exec, execArgs, manager, launchAgent spelling
}

func (p *parser) addHosts(list *job.HostList, text string) error {
	if p.forgiving {
		return nil
	}
	count, _ := hostlist.Count(text) // parseHostList reports a bad list
	if p.hosts.listed += count; p.hosts.listed > hostlist.MaxHosts {
		return fmt.Errorf("the lists together have more than the limit of %d hosts", hostlist.MaxHosts)
	}
	entries, err := parseHostList(text)
	if len(list.Entries) > 0 {
		entries = append(list.Entries, entries...)
	}
	list.Entries, list.Source = entries, p.option
	return err
}

func (p *parser) addProgramHosts(values []string) error {
	return p.addHosts(&p.current.hosts, values[0])
}

func (p *parser) addJobHosts(values []string) error {
	p.hosts.file = ""
	return p.addHosts(&p.request.Layout.Hosts, values[0])
}

// addHydraHost is -host. Intel gives one host to the program, and takes a list for the whole job.
func (p *parser) addHydraHost(values []string) error {
	if p.dialect == job.DialectIntel && len(p.programs) == 0 && p.fileDepth == 0 && strings.Contains(values[0], ",") {
		return p.addJobHosts(values)
	}
	return p.addProgramHosts(values)
}

// setHostFile names the job's host file. Under Intel MPI it beats an earlier list; elsewhere a list decides.
// Another file among a later program's options is that program's own.
func (p *parser) setHostFile(name string, kind job.HostListKind) {
	if len(p.programs) > 0 && p.hosts.file != "" && p.hosts.file != name {
		p.current.hostFile = name
		return
	}
	p.hosts.file, p.hosts.fileKind = name, kind
	if p.dialect == job.DialectIntel {
		p.request.Layout.Hosts = job.HostList{}
	}
}

func (p *parser) setHostOrder(values []string) error {
	order := slices.Index([]string{"descending", "", "ascending"}, strings.ToLower(values[0]))
	if order < 0 {
		return errors.New("choose ascending or descending")
	}
	p.request.Layout.HostOrder = order - 1
	return nil
}

// finishHosts reads the host files.
func (p *parser) finishHosts() error {
	owners, err := p.takeProgramHosts()
	if err != nil {
		return err
	}
	layout := &p.request.Layout
	if len(layout.Hosts.Entries) > 0 {
		return nil
	}
	// Hydra's one host list is the whole job's, and -ppn brings that meaning to Open MPI's dialects.
	if (p.dialect == job.DialectHydra || p.dialect.IsOpenMPI() && layout.PerHost != 0) && len(owners) == 1 && p.hosts.file == "" {
		layout.Hosts, p.request.Programs[owners[0]].Hosts = p.request.Programs[owners[0]].Hosts, job.HostList{}
		return nil
	}
	if p.hosts.file == "" && len(owners) < len(p.programs) {
		if list := p.param("orte_default_dash_host", "prte_default_dash_host"); list.value != "" && !schedulers.StartsAgents(p.sys) {
			if p.option = list.source; p.addHosts(&layout.Hosts, list.value) == nil {
				return nil
			}
			return list.fault(errors.New("write hosts as for --host"))
		}
		p.hosts.file, p.hosts.fileKind = p.defaultHostFile().value, job.HostsDefault
	}
	if p.hosts.file != "" && p.hosts.file != "none" {
		layout.Hosts, err = p.readHostFile(p.hosts.file, p.hosts.fileKind)
	}
	return err
}

// takeProgramHosts gives each program its own hosts, and lists the programs that have any.
func (p *parser) takeProgramHosts() (owners []int, err error) {
	files := map[string]job.HostList{} // a pipe, as from <(...), can be read only once
	var latest job.HostList
	for i, program := range p.programs {
		list := program.hosts
		if name := program.hostFile; name != "" {
			if _, read := files[name]; !read {
				if files[name], err = p.readHostFile(name, job.HostsFile); err != nil {
					return nil, err
				}
			}
			if latest = files[name]; len(list.Entries) == 0 {
				list = latest
			}
		}
		if len(program.hosts.Entries) > 0 {
			p.takeRelativeHosts(list.Entries, latest)
		}
		if p.request.Programs[i].Hosts = list; len(list.Entries) > 0 {
			owners = append(owners, i)
		}
	}
	return owners, nil
}

// takeRelativeHosts replaces "+nK" with the K-th host of a file. Inside a job, placement counts the allocation's.
func (p *parser) takeRelativeHosts(entries []job.HostEntry, file job.HostList) {
	var hosts []job.HostEntry
	for i, entry := range entries {
		digits, relative := strings.CutPrefix(entry.Name, "+n")
		if !relative || schedulers.StartsAgents(p.sys) {
			continue
		}
		if hosts == nil {
			hosts = slices.CompactFunc(slices.Clone(file.Entries), func(a, b job.HostEntry) bool { return a.Name == b.Name })
		}
		if index, err := parseCount(digits, 0); err == nil && index < len(hosts) {
			if entries[i] = hosts[index]; entry.Counted {
				entries[i].Slots, entries[i].Counted = entry.Slots, true
			}
		}
	}
}

func (p *parser) defaultHostFile() spelling {
	file := p.param("orte_default_hostfile", "prte_default_hostfile")
	switch p.dialect {
	case job.DialectHydra:
		return cmp.Or(file, p.variable("HYDRA_HOST_FILE"))
	case job.DialectIntel:
		return cmp.Or(file, p.variable("I_MPI_HYDRA_HOST_FILE", "HYDRA_HOST_FILE"))
	default:
		return file
	}
}

// SpawnHosts reads the info keys "host" and "hostfile" of each program of a spawn.
func SpawnHosts(spawn job.Spawn, sys machine.System) ([]job.HostList, error) {
	lists := make([]job.HostList, len(spawn.Programs))
	reader := parser{sys: sys}
	for i, program := range spawn.Programs {
		var err error
		switch {
		case program.Hosts != "":
			lists[i].Source = `the info key "host"`
			lists[i].Entries, err = parseHostList(program.Hosts)
		case program.HostFile != "":
			lists[i], err = reader.readHostFile(program.HostFile, job.HostsFile)
		}
		if err != nil {
			return nil, err
		}
	}
	return lists, nil
}
