package machine_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"

	"mpishim/internal/machine"
	"mpishim/job"
)

func TestReadTextAsPeopleSaveIt(t *testing.T) {
	for form, saved := range map[string]string{
		"plain":      "n1\né\n",
		"CRLF":       "n1\r\né\r\n",
		"CR":         "n1\ré\r",
		"UTF-8 mark": "\xef\xbb\xbfn1\né\n",
		"UTF-16LE":   "\xff\xfen\x001\x00\r\x00\n\x00\xe9\x00\n\x00",
		"UTF-16BE":   "\xfe\xff\x00n\x001\x00\n\x00\xe9\x00\n",
	} {
		system := machine.System{Dir: "/work", FS: fstest.MapFS{"work/hosts": {Data: []byte(saved)}}}
		if text, err := system.ReadText("./hosts"); err != nil || text != "n1\né\n" {
			t.Errorf("%s: read %q, %v", form, text, err)
		}
	}
}

func TestReadTextOnARealFileSystem(t *testing.T) {
	root := t.TempDir()
	if err := errors.Join(
		os.MkdirAll(filepath.Join(root, "deep", "er"), 0o755),
		os.Symlink("deep/er", filepath.Join(root, "link")),
		os.WriteFile(filepath.Join(root, "deep", "caf\xe9"), []byte("caf\xe9"), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	system := machine.System{Dir: "/link", FS: machine.RootFS(root)}
	if text, err := system.ReadText("../caf\xe9"); err != nil || text != "caf\xe9" {
		t.Errorf("a Latin-1 file above a linked folder reads as %q, %v", text, err)
	}
	for name, want := range map[string]error{"missing": syscall.ENOENT, ".": syscall.EISDIR} {
		if _, err := system.ReadText(name); fmt.Sprint(err) != want.Error() {
			t.Errorf("ReadText(%q): %v; want the bare cause %q", name, err, want)
		}
	}
}

func TestLookPath(t *testing.T) {
	files := fstest.MapFS{
		"a/tool":      {Mode: 0o644},
		"a/text":      {Mode: 0o644},
		"a/folder/x":  {},
		"b/tool":      {Mode: 0o755},
		"b/folder":    {Mode: 0o755},
		"usr/bin/cat": {Mode: 0o755},
		"work/app":    {Mode: 0o755},
	}
	for _, c := range []struct {
		env        job.Env
		name, path string
		err        error
	}{
		{job.Env{"PATH=/a:/b"}, "tool", "/b/tool", nil},
		{job.Env{"PATH=/a:/b"}, "folder", "/b/folder", nil},
		{job.Env{"PATH=/a:/b"}, "text", "", fs.ErrPermission},
		{job.Env{"PATH=/a:/b"}, "app", "", fs.ErrNotExist},
		{job.Env{"PATH=/a:/b"}, "", "", fs.ErrNotExist},
		{job.Env{"PATH=/a:"}, "app", "/work/app", nil},
		{job.Env{"PATH=/a"}, "/b/tool", "/b/tool", nil},
		{job.Env{"PATH=/a"}, "/a/folder", "", fs.ErrPermission},
		{job.Env{"PATH=/b"}, "./tool", "", fs.ErrNotExist},
		{nil, "cat", "/usr/bin/cat", nil},
	} {
		path, err := machine.System{Env: c.env, Dir: "/work", FS: files}.LookPath(c.name)
		if path != c.path || !errors.Is(err, c.err) {
			t.Errorf("with %q, LookPath(%q) = %q, %v; want %q, %v", c.env, c.name, path, err, c.path, c.err)
		}
	}
}
