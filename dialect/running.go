package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"mpishim/job"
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
	aborts, err := p.switchParam("orte_abort_on_non_zero_status", "state_base_error_nonzero_exit", !p.request.PlainRanksRunOn)
	p.request.PlainRanksRunOn = !aborts
	return cmp.Or(err, p.finishRecovery())
}

func (p *parser) finishRecovery() (err error) {
	if p.recovery != nil {
		p.request.AllRanksRunOn = *p.recovery
		return nil
	}
	p.request.AllRanksRunOn, err = p.switchParam("orte_enable_recovery", "prte_enable_recovery", p.request.AllRanksRunOn)
	return err
}

const noRestarts = "failed ranks are not restarted; --enable-recovery keeps the others running"

func (*parser) checkRestarts(values []string) error {
	if count, err := parseCount(values[0], 0); err != nil || count > 0 {
		return errors.New(noRestarts)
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
		on, err := parseBool(cmp.Or(value, "1"))
		switch {
		case key == "spawn-timeout":
		case err != nil:
			return err
		case key == "error-nonzero-status" || key == "abort-nonzero-status":
			p.request.PlainRanksRunOn = !on
		case key == "recoverable" || key == "continuous":
			p.recovery = &on
		case key == "get-stack-traces":
			p.request.StackTraces = on
		case key == "donotlaunch" && on:
			p.request.Action = job.ActionDryRun
		case key == "show-progress" || key == "aggregate-help" || key == "report-state-on-timeout" || key == "fwd-environment" || !on:
		default:
			return fmt.Errorf("%q is not supported", item)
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
		case "map", "map-devel", "allocation", "alloc", "topo", "cpus":
			p.request.DisplayMap = true
		default:
			return fmt.Errorf("unknown item %q; choose map, bind or allocation", item)
		}
	}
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
