package dialect

import (
	"errors"
	"fmt"
	"strings"

	"mpishim/job"
)

// outputOptions holds the parts of a line's prefix.
type outputOptions struct {
	rank, date bool        // Hydra's and Intel's
	pattern    job.Pattern // Hydra's, in place of the rank
	tag        job.Pattern // Open MPI's
	timestamp  bool
}

const tagJob job.Pattern = "[%j,%r]"

func (p *parser) finishOutput() error {
	o, output := &p.output, &p.request.Output
	if !p.dialect.IsOpenMPI() {
		o.rank = o.rank || isOn(p.variable("MPIEXEC_PREFIX_DEFAULT"))
	}
	if o.tag == "" && isOn(p.param("orte_tag_output", "iof_tag_output prte_tag_output")) {
		o.tag = tagJob
	}
	o.timestamp = o.timestamp || isOn(p.param("orte_timestamp_output", "iof_timestamp_output"))
	if xml := p.param("orte_xml_output", "iof_xml_output"); isOn(xml) {
		p.request.OnlyNative = xml.source
		p.setXML()
	}
	if o.date {
		output.Prefix += "%d : "
	}
	if output.Prefix += o.pattern; o.rank && o.pattern == "" && p.request.Dialect == job.DialectPALS {
		output.Prefix += "%h %r: "
	} else if o.rank && o.pattern == "" {
		output.Prefix += "[%r] "
	}
	clock, stream := job.Pattern("%c"), job.Pattern("<%s>:")
	if p.dialect == job.DialectOpenMPI5 {
		clock, stream = "[%c]", "<%s>: "
	}
	if o.timestamp {
		output.Prefix += clock
	}
	if o.timestamp || o.tag != "" {
		output.Prefix += o.tag + stream
	}
	output.Terminal = p.dialect.IsOpenMPI()
	return nil
}

func isOn(s spelling) bool {
	on, _ := parseBool(s.value)
	return on
}

// hydraPattern checks the escapes, which are a subset of job.Pattern's.
func hydraPattern(text string) (job.Pattern, error) {
	for i := 0; i < len(text); i++ {
		if text[i] == '%' {
			if i++; i == len(text) || !strings.ContainsRune("rgpht%", rune(text[i])) {
				return "", errors.New("after % write r (rank), h (host), g (world), p (host's number), t (time) or %")
			}
		}
	}
	return job.Pattern(text), nil
}

// literal makes a pattern that stands for text itself.
func literal(text string) job.Pattern { return job.Pattern(strings.ReplaceAll(text, "%", "%%")) }

func (p *parser) setPrefix(values []string) (err error) {
	p.output.pattern, err = hydraPattern(values[0])
	return err
}

var errNoFileName = errors.New("the name is empty")

func divert(stream job.Stream) func(*parser, []string) error {
	return func(p *parser, values []string) error {
		pattern, err := hydraPattern(values[0])
		if values[0] == "" {
			return errNoFileName
		}
		if !strings.HasPrefix(values[0], "/") {
			pattern = literal(p.sys.Abs("")) + pattern
		}
		p.request.Output.Files[stream] = pattern
		return err
	}
}

func (p *parser) copyToFiles(name string, stdout, stderr job.Pattern) error {
	if name == "" {
		return errNoFileName
	}
	base := literal(p.sys.Abs(name))
	p.request.Output.Files = [2]job.Pattern{base + stdout, base + stderr}
	p.request.Output.CopyToTerminal = true
	return nil
}

// setOutputName is --output-filename, whose name may end in Open MPI's ":nocopy" and ":nojobid".
func (p *parser) setOutputName(values []string) error {
	name, modifiers := cutModifiers(values[0])
	stdout, stderr := job.Pattern("/%j/rank.%R/stdout"), job.Pattern("/%j/rank.%R/stderr")
	if p.dialect == job.DialectOpenMPI5 {
		stdout, stderr = ".%n.%R.out", ".%n.%R.err"
	} else if strings.Contains(modifiers, "nojobid") {
		stdout, stderr = "/rank.%R/stdout", "/rank.%R/stderr"
	}
	err := p.copyToFiles(name, stdout, stderr)
	p.request.Output.CopyToTerminal = !strings.Contains(modifiers, "nocopy")
	return err
}

func (p *parser) setOutputFolder(values []string) error {
	name, modifiers := cutModifiers(values[0])
	err := p.copyToFiles(name, "/%n/rank.%R/stdout", "/%n/rank.%R/stderr")
	p.request.Output.CopyToTerminal = !strings.Contains(modifiers, "nocopy")
	return err
}

// cutModifiers takes known words off the end, and leaves any other colon to the name.
func cutModifiers(text string) (name, modifiers string) {
	for {
		cut := strings.LastIndexAny(text, ":,")
		switch word := strings.ToLower(text[cut+1:]); {
		case cut >= 0 && (word == "nocopy" || word == "nojobid" || word == "raw" || word == "copy"):
			text, modifiers = text[:cut], modifiers+":"+word
		default:
			return text, modifiers
		}
	}
}

func (p *parser) setXML() {
	if p.request.Output.XMLRoot = "mpirun"; p.dialect == job.DialectOpenMPI5 {
		p.request.Output.XMLRoot = "prterun"
	}
}

// setOutputList is Open MPI 5's --output.
func (p *parser) setOutputList(values []string) error {
	list, modifiers := cutModifiers(values[0])
	for item := range strings.SplitSeq(list, ",") {
		var err error
		key, value, _ := strings.Cut(item, "=")
		switch key, _ = cutModifiers(strings.ToLower(key)); key {
		case "tag":
			p.output.tag = tagJob
		case "tag-detailed":
			p.output.tag = tagJob + "[%h:%P]"
		case "tag-fullname":
			p.output.tag = "[%n,%r]"
		case "rank":
			p.output.tag = "[%r]"
		case "timestamp":
			p.output.timestamp = true
		case "xml":
			p.setXML()
		case "merge-stderr-to-stdout", "merge":
			p.request.Output.MergeStderr = true
		case "dir", "directory":
			err = p.setOutputFolder([]string{value + modifiers})
		case "file", "filename":
			err = p.setOutputName([]string{value + modifiers})
		case "":
		default:
			err = unsupportedf("unknown item %q; choose tag, tag-detailed, rank, timestamp, xml, merge-stderr-to-stdout, dir=D or file=F", item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) setStdin(values []string) (err error) {
	choice := job.RankChoice{All: strings.EqualFold(values[0], "all")}
	if !choice.All && !strings.EqualFold(values[0], "none") {
		if choice.Ranks, err = parseNumbers(values[0], job.MaxRanks); err != nil {
			return fmt.Errorf("%w; write all, none or ranks such as 1,3-5", err)
		}
	}
	p.request.Stdin = choice
	return nil
}

func (p *parser) setOutputFrom(values []string) (err error) {
	p.request.Output.Only, err = parseNumbers(values[0], job.MaxRanks)
	return err
}
