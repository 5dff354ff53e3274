package machine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"mpishim/job"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxTextFile is the size of the largest host, rank, rule or settings file that we read.
const MaxTextFile = 256 << 20

const (
	maxLines      = job.MaxRanks
	maxLineLength = 16 << 20
)

// ReadText reads a file as people save it: UTF-8 or, after a byte order mark, UTF-16, with any kind
// of line end. Lines of the result end in "\n". The error is the bare cause, without the file's name.
func (s System) ReadText(name string) (string, error) {
	if text, kept := s.Texts[name]; kept {
		return text, nil
	}
	file, err := s.FS.Open(s.FSName(name))
	if err != nil {
		return "", bareCause(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil && info.Size() > MaxTextFile {
		return "", errLargeFile()
	}
	data, err := io.ReadAll(io.TeeReader(file, &textMeter{}))
	if err != nil {
		return "", bareCause(err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	if s.Texts != nil && info != nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		s.Texts[name] = text
	}
	return text, nil
}

func errLargeFile() error { return fmt.Errorf("larger than the limit of %d MiB", MaxTextFile>>20) }

// A textMeter fails as soon as the text that it is shown passes a limit, since a pipe may never end.
type textMeter struct{ size, feeds, returns, lineLength int }

func (m *textMeter) Write(chunk []byte) (int, error) {
	m.size += len(chunk)
	m.feeds += bytes.Count(chunk, []byte("\n"))
	m.returns += bytes.Count(chunk, []byte("\r"))
	longest := 0
	for rest := chunk; ; m.lineLength = 0 {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			m.lineLength += len(rest)
			break
		}
		longest, rest = max(longest, m.lineLength+end), rest[end+1:]
	}
	switch {
	case m.size > MaxTextFile:
		return 0, errLargeFile()
	case max(m.feeds, m.returns) > maxLines:
		return 0, fmt.Errorf("longer than the limit of %d lines", maxLines)
	case max(longest, m.lineLength) > maxLineLength:
		return 0, fmt.Errorf("a line is longer than the limit of %d MiB", maxLineLength>>20)
	}
	return len(chunk), nil
}

func bareCause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
