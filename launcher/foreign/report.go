package foreign

import (
	"bytes"
	"fmt"
)

// A report travels as one line within the rank's stderr, the only way back that every launcher offers:
//
//	<RS>mpishim KIND RANK CODE "HOST" "TEXT"
type report struct {
	Kind       reportKind
	Rank, Code int
	Host, Text string
}

type reportKind string

const (
	reportExit   reportKind = "exit"   // the rank exited with Code
	reportSignal reportKind = "signal" // the signal Code ended it
	reportEnded  reportKind = "ended"  // it was told to end, and its status is Code
	reportStart  reportKind = "start"  // it could not be started, for the reason Text
	reportMemory reportKind = "memory" // Code is the job.MemoryKill of the failure that is reported next
	reportStep   reportKind = "step"   // Text is the id of the scheduler's step

	reportMark   = "\x1empishim "
	reportFormat = "%s %d %d %q %q\n"
	// maxReport is below PIPE_BUF, so that a report is written in one piece.
	maxReport     = 4000
	maxReportText = 900
)

func (r report) String() string {
	return reportMark + fmt.Sprintf(reportFormat, r.Kind, r.Rank, r.Code, r.Host, r.Text[:min(len(r.Text), maxReportText)])
}

func parseReport(line []byte) (r report, ok bool) {
	_, err := fmt.Sscanf(string(line[len(reportMark):]), reportFormat, &r.Kind, &r.Rank, &r.Code, &r.Host, &r.Text)
	return r, err == nil
}

// A sieve takes the reports out of a stream, and passes the rest on unchanged.
type sieve struct {
	pass  func([]byte)
	found func(report)
	// held may be the start of a report.
	held []byte
}

func (s *sieve) sift(data []byte) {
	text := append(s.held, data...) //nolint:gocritic // held is set anew below
	var passed []byte
	for {
		start := bytes.IndexByte(text, reportMark[0])
		if start < 0 {
			passed, text = append(passed, text...), nil
			break
		}
		passed, text = append(passed, text[:start]...), text[start:]
		known := min(len(text), len(reportMark))
		marked := string(text[:known]) == reportMark[:known]
		end := bytes.IndexByte(text[:min(len(text), maxReport)], '\n') + 1
		if marked && end == 0 && len(text) < maxReport {
			break
		}
		if marked && end > 0 {
			if r, ok := parseReport(text[:end]); ok {
				s.found(r)
				text = text[end:]
				continue
			}
		}
		passed, text = append(passed, text[0]), text[1:]
	}
	s.held = bytes.Clone(text)
	s.pass(passed)
}

// flush passes on what turned out to be no report.
func (s *sieve) flush() { s.pass(s.held) }
