package pmix

import (
	"path/filepath"
	"strings"
)

func (r *request) readAbort() func() {
	code, text := int32(r.item().uint32()), r.item().string()
	return func() {
		r.rank.Abort(int(code), text)
		r.finish(statusOK)
	}
}

func (r *request) finalize() {
	r.rank.Finalize()
	r.site.Finalized(r.rank.ID)
	r.finish(statusOK)
}

// readLog serves Open MPI 5's help and error texts, which it leaves to its launcher to print.
func (r *request) readLog() func() {
	r.item().uint(typeTime.width())
	data, directives := r.infos(), r.infos()
	text := data.get("pmix.log.stderr").text + data.get("pmix.log.stdout").text
	var topic string
	if file := directives.get("pmix.log.key").text; file != "" && directives.flag("pmix.log.agg") {
		topic = file + "\n" + directives.get("pmix.log.val").text
	}
	return func() {
		if text == "" {
			r.finish(statusNotSupported)
			return
		}
		r.rank.Print(topic, text, func() { r.finish(statusOK) })
	}
}

// readJobControl serves only the registering of files and folders for removal.
func (r *request) readJobControl() func() {
	r.procs()
	directives := r.infos()
	return func() {
		outcome := statusNotSupported
		for _, directive := range directives {
			for path := range strings.SplitSeq(directive.text, ",") {
				switch {
				case !filepath.IsAbs(path):
				case directive.key == "pmix.reg.cleanup":
					r.site.RemoveFile(r.rank.ID, path)
					outcome = statusOK
				case directive.key == "pmix.reg.cleanupdir":
					r.site.RemoveFolder(path, directives.flag("pmix.clnup.recurse"))
					outcome = statusOK
				}
			}
		}
		r.finish(outcome)
	}
}
