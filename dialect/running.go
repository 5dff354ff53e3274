package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/mpi"
)

// setTimeout reads seconds, or [[hours:]minutes:]seconds. Zero means no limit.
func (p *parser) setTimeout(values []string) error {
	const longest = 100 * 365 * 24 * time.Hour
	seconds := 0.0
	for part := range strings.SplitSeq(values[0], ":") {
		number, err := strconv.ParseFloat(part, 64)
		if err != nil || !(number >= 0) {
			return errors.New("write a number of seconds")
		}
		seconds = seconds*60 + number
	}
	p.request.Timeout = time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	return nil
}

// finishRunning reads the variables that say when a job ends.
func (p *parser) finishRunning() error {
	limit := p.variable("MPIEXEC_TIMEOUT")
	if p.dialect == job.DialectIntel {
		limit = cmp.Or(p.variable("I_MPI_JOB_TIMEOUT", "I_MPI_MPIEXEC_TIMEOUT"), limit)
	}
	if p.request.Timeout < 0 && limit.value != "" && limit.value != "-1" {
		if err := p.setTimeout([]string{limit.value}); err != nil {
			return limit.fault(err)
		}
	}
	p.request.Timeout = max(p.request.Timeout, 0)
	aborts, err := p.switchParam("orte_abort_on_non_zero_status", "state_base_error_non_zero_exit state_base_error_nonzero_exit", !p.request.PlainRanksRunOn)
	p.request.PlainRanksRunOn = !aborts
	err = cmp.Or(err, p.finishRecovery())
	p.tellSurvivors()
	return err
}

// tellSurvivors has the library heed our news of a dead rank. Only ob1 can repair a communicator, so no rule may choose another.
func (p *parser) tellSurvivors() {
	var wanted job.Env
	if p.request.FaultTolerant || p.request.AllRanksRunOn && p.dialect == job.DialectOpenMPI5 {
		wanted = append(wanted, mpi.FaultToleranceVariable+"=1")
	}
	if p.request.FaultTolerant && p.param("pml", "pml").value == "" {
		wanted = append(wanted, "OMPI_MCA_pml=ob1")
	}
	for i := 0; i < len(p.request.Programs) && wanted != nil; i++ {
		p.request.Programs[i].Env = wanted.With(p.request.Programs[i].Env...)
	}
}

func (p *parser) setFaultTolerance(values []string) error {
	on, err := parseBool(values[0])
	if word := strings.ToLower(values[0]); word == "ulfm" || word == "mpi" {
		on, err = true, nil
	}
	if p.request.FaultTolerant = on; err != nil {
		return fmt.Errorf("%q is not ulfm, yes or no", values[0])
	}
	return nil
}

func (p *parser) finishRecovery() (err error) {
	if p.request.FaultTolerant {
		p.recovery = new(true)
	}
	if p.recovery != nil {
		p.request.AllRanksRunOn = *p.recovery
		return nil
	}
	p.request.AllRanksRunOn, err = p.switchParam("orte_enable_recovery", "state_base_recoverable state_base_continuous prte_enable_recovery", p.request.AllRanksRunOn)
	return err
}

func (*parser) checkRestarts(values []string) error {
	if count, err := parseCount(values[0], 0); err != nil || count > 0 {
		return lacking("a restart", noRestarts)
	}
	return nil
}

// setRuntimeOptions is Open MPI 5's --runtime-options.
func (p *parser) setRuntimeOptions(values []string) error {
	for _, item := range commaList(values[0]) {
		key, value, _ := strings.Cut(strings.ToLower(item), "=")
		if key == "timeout" {
			if err := p.setTimeout([]string{value}); err != nil {
				return err
			}
			continue
		}
		if key == "output-proctable" {
			_, file, _ := strings.Cut(item, "=")
			p.request.ProcessTable = cmp.Or(file, "-")
			continue
		}
		on, err := parseBool(cmp.Or(value, "1"))
		switch {
		case err != nil:
			return unsupportedf("%q is not supported", item)
		case key == "report-state-on-timeout":
			p.request.StateAtTimeout = on
		case key == "error-nonzero-status" || key == "abort-nonzero-status":
			p.request.PlainRanksRunOn = !on
		case key == "recoverable" || key == "continuous":
			p.recovery = &on
		case key == "get-stack-traces":
			p.request.StackTraces = on
		case key == "donotlaunch" && on:
			p.request.Action = job.ActionDryRun
		case key == "show-progress" || key == "aggregate-help" || key == "fwd-environment" || !on:
		default:
			return unsupportedf("%q is not supported", item)
		}
	}
	return nil
}

func (p *parser) setDisplay(values []string) error {
	list, _, _ := strings.Cut(strings.ToLower(values[0]), ":")
	for _, item := range commaList(list) {
		switch key, _, _ := strings.Cut(item, "="); key {
		case "bind", "bindings":
			p.request.ReportBindings = true
		case "map", "map-devel", "allocation", "alloc":
			p.request.DisplayMap = true
		default:
			return unsupportedf("unknown item %q; choose map, bind or allocation", item)
		}
	}
	return nil
}

// takeListParams reads Open MPI 5's parameters that stand for --runtime-options and --display.
func (p *parser) takeListParams() error {
	if list := p.param("", "runtime_options rtos"); list.value != "" {
		if err := p.setRuntimeOptions([]string{list.value}); err != nil {
			return list.fault(err)
		}
	}
	if list := p.param("", "display"); list.value != "" {
		if err := p.setDisplay([]string{list.value}); err != nil {
			return list.fault(err)
		}
	}
	if isOn(p.param("orte_output_debugger_proctable", "")) {
		p.request.ProcessTable = cmp.Or(p.request.ProcessTable, "-")
	}
	return nil
}

func (p *parser) setProcessTable(values []string) error {
	p.request.ProcessTable = cmp.Or(append(slices.Clone(values), "-")...)
	return nil
}

func (p *parser) setDryRun(values []string) error {
	switch {
	case len(values) == 0 || values[0] == "text":
		p.request.Action = max(p.request.Action, job.ActionDryRun)
	case strings.EqualFold(values[0], "json"):
		p.request.Action = job.ActionDryRunJSON
	default:
		return errors.New("write --dry-run or --dry-run=json")
	}
	return nil
}
