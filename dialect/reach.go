package dialect

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/google/shlex"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/mpi"
	"mpishim/schedulers"
)

// finishReach reads the vendors' words for finding and reaching hosts.
func (p *parser) finishReach() error {
	p.takeReachVariables()
	h, reach := &p.hosts, &p.request.Reach
	var err error
	if reach.Exec, err = shlex.Split(h.exec.value); err != nil {
		return h.exec.fault(err)
	}
	if reach.Args, err = shlex.Split(h.execArgs.value); err != nil {
		return h.execArgs.fault(err)
	}
	reach.Args = slices.DeleteFunc(reach.Args, schedulers.IsPreset)
	if err := p.takeLauncher(strings.ToLower(h.launcher.value)); err != nil {
		return h.launcher.fault(err)
	}
	switch manager := strings.ToLower(h.manager.value); manager {
	case "":
		if p.avoidsAllocation() {
			reach.Scheduler = string(job.SchedulerNone)
		}
	case "user", "manual":
		reach.Scheduler = string(job.SchedulerNone)
	default:
		name, known := schedulers.Meant(manager)
		if !known {
			return h.manager.fault(unsupportedf("choose %s or user", strings.Join(schedulers.Names()[1:], ", ")))
		}
		reach.Scheduler = string(name)
	}
	if len(reach.Exec) == 0 {
		reach.Exec = nil
	}
	if len(reach.Args) == 0 {
		reach.Args = nil
	}
	if p.dialect == job.DialectHydra && reach.Interface != "" {
		var before, after job.Env
		for i, program := range p.request.Programs {
			if i == 0 || !job.Same(program.Env, before) {
				before, after = program.Env, slices.Concat(program.Env, mpi.InterfaceHint(reach.Interface, p.sys.Env, program.Env))
			}
			p.request.Programs[i].Env = after
		}
	}
	if names := &p.request.Names; !p.dialect.IsOpenMPI() {
		names.Server = cmp.Or(names.Server, p.sys.Env.Get("I_MPI_HYDRA_NAMESERVER"))
	}
	return p.takePorts()
}

// avoidsAllocation reports whether the parameter ras, as "^" and a list, rules out the scheduler of this job.
func (p *parser) avoidsAllocation() bool {
	avoided, avoids := strings.CutPrefix(p.param("ras", "ras").value, "^")
	return avoids && slices.ContainsFunc(commaList(avoided), func(word string) bool {
		name, known := schedulers.Meant(word)
		return known && schedulers.Named(name).Present(p.sys)
	})
}

// takePorts reads the ports that a firewall leaves open: Hydra's "LOW:HIGH", or Open MPI's list.
func (p *parser) takePorts() error {
	const highest = 65535
	const names = "oob_tcp_dynamic_ipv4_ports oob_tcp_static_ipv4_ports"
	text := p.param(names, names)
	if p.dialect == job.DialectIntel {
		text = cmp.Or(text, p.variable("I_MPI_PORT_RANGE"))
	}
	if !p.dialect.IsOpenMPI() {
		text = cmp.Or(text, p.variable("MPIEXEC_PORT_RANGE", "MPIEXEC_PORTRANGE"))
	}
	if p.dialect == job.DialectHydra {
		text = cmp.Or(text, p.variable("MPIR_CVAR_CH3_PORT_RANGE", "MPICH_CH3_PORT_RANGE", "MPIR_CVAR_PORTRANGE", "MPIR_CVAR_PORT_RANGE",
			"MPICH_PORTRANGE", "MPICH_PORT_RANGE"))
	}
	ports, err := intset.Parse(strings.Replace(text.value, ":", "-", 1))
	if err != nil || len(ports) > 0 && ports[len(ports)-1] > highest {
		return text.fault(errors.New("write ports like 50000:50100"))
	}
	if !ports.Has(0) { // which stands for any
		p.request.Reach.Ports = ports
	}
	return nil
}

// launcherWords lists the values of -launcher.
func launcherWords() []string {
	return append([]string{"ssh", "rsh", "fork"}, schedulers.BootstrapWords()...)
}

func (p *parser) takeLauncher(name string) error {
	reach := &p.request.Reach
	switch name {
	case "":
	case "ssh":
		reach.Bootstrap = "ssh"
	case "rsh":
		if reach.Bootstrap = "ssh"; len(reach.Exec) == 0 && !p.dialect.IsOpenMPI() {
			reach.Exec = []string{"rsh"}
		}
	case "fork", "isolated":
		if reach.Bootstrap = "local"; p.dialect == job.DialectIntel {
			reach.Bootstrap = "ssh" // Intel's launcher forks only on its own host.
		}
	default:
		if reach.Bootstrap = name; !slices.Contains(launcherWords(), name) {
			return unsupportedf("choose %s", strings.Join(launcherWords(), ", "))
		}
	}
	// Sites pass a scheduler's command off as an rsh, but it has options and streams of its own.
	if schedulers.IsShell(reach.Exec) && reach.Bootstrap != "local" {
		reach.Bootstrap, reach.Exec, reach.Args = path.Base(reach.Exec[0]), reach.Exec[:1], nil
	}
	return nil
}

func (p *parser) takeReachVariables() {
	h, reach := &p.hosts, &p.request.Reach
	var launcher, exec, args, manager, network spelling
	switch p.dialect {
	case job.DialectHydra:
		launcher, exec = p.variable("HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP"), p.variable("HYDRA_LAUNCHER_EXEC", "HYDRA_BOOTSTRAP_EXEC")
		args, manager, network = p.variable("HYDRA_LAUNCHER_EXTRA_ARGS"), p.variable("HYDRA_RMK"), p.variable("HYDRA_IFACE")
	case job.DialectIntel:
		launcher, exec = p.variable("I_MPI_HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER"), p.variable("I_MPI_HYDRA_BOOTSTRAP_EXEC", "HYDRA_LAUNCHER_EXEC")
		args = p.variable("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS")
		manager, network = p.variable("I_MPI_HYDRA_RMK"), p.variable("I_MPI_HYDRA_IFACE")
	case job.DialectOpenMPI4, job.DialectOpenMPI5, job.DialectPALS:
	}
	if launcher.value != "" && schedulers.IsPreset(strings.ToLower(launcher.value)) {
		launcher = spelling{}
	}
	h.launcher = cmp.Or(h.launcher, launcher, p.openMPILauncher())
	h.exec, h.execArgs, h.manager = cmp.Or(h.exec, exec), cmp.Or(h.execArgs, args), cmp.Or(h.manager, manager)
	reach.Interface = cmp.Or(reach.Interface, network.value)

	if p.remoteShell().value == "" && p.shellParam("plm_rsh_args", "plm_ssh_args").value == "" {
		return
	}
	scheduled := schedulers.StartsAgents(p.sys)
	// Inside a job, a remote shell that the user named beats the scheduler; one in a standing file does not.
	typed := *p
	if typed.mca.filed = nil; scheduled && h.launcher.value == "" && typed.remoteShell().value != "" {
		h.launcher.value = "ssh"
	}
	if name := h.launcher.value; name == "rsh" || name == "ssh" || name == "" && !scheduled {
		h.exec = cmp.Or(h.exec, p.remoteShell())
		h.execArgs = cmp.Or(h.execArgs, p.shellParam("plm_rsh_args", "plm_ssh_args"))
	}
}

// openMPILauncher reads the parameter plm: one component, or "^" and those to avoid.
func (p *parser) openMPILauncher() spelling {
	plm := p.param("plm", "plm")
	avoided, avoids := strings.CutPrefix(plm.value, "^")
	names := commaList(avoided)
	switch {
	case avoids && slices.ContainsFunc(schedulers.BootstrapWords(), func(word string) bool { return slices.Contains(names, word) }):
		plm.value = "ssh"
	case avoids || len(names) != 1:
		return spelling{}
	}
	return plm
}

// shellParam reads a parameter of Open MPI's ssh launcher, for which version 5 also takes the old name.
func (p *parser) shellParam(old, newer string) spelling {
	return cmp.Or(p.param(old, old), p.param(newer, newer))
}

// remoteShell picks the first installed command of a list such as "ssh -x : rsh".
func (p *parser) remoteShell() spelling {
	agent := cmp.Or(p.shellParam("plm_rsh_agent", "plm_ssh_agent pls_ssh_agent prte_ssh_agent"), p.param("orte_rsh_agent", "orte_rsh_agent"))
	for command := range strings.SplitSeq(agent.value, ":") {
		if words := strings.Fields(command); len(words) > 0 {
			if _, err := p.sys.LookPath(words[0]); err == nil {
				return spelling{command, agent.source}
			}
		}
	}
	return agent
}
