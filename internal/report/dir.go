package report

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// The files that [Report.WriteDir] writes.
const (
	JSONFile  = "report.json"
	JUnitFile = "junit.xml"
	HTMLFile  = "report.html"
)

// WriteDir writes the report in every stored format, making dir if need be. One
// file that cannot be written does not stop the others.
func (r *Report) WriteDir(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write reports: %w", err)
	}
	return errors.Join(
		WriteFile(filepath.Join(dir, JSONFile), r.WriteJSON),
		WriteFile(filepath.Join(dir, JUnitFile), r.WriteJUnit),
		WriteFile(filepath.Join(dir, HTMLFile), r.WriteHTML),
	)
}

// WriteFile replaces a file atomically: a reader finds the old content or the new, never a part.
func WriteFile(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	err := write(&content)
	if err == nil {
		err = replace(path, content.Bytes())
	}
	if err == nil {
		return nil
	}
	// The temporary file's name would only confuse.
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	} else if onLink, ok := errors.AsType[*os.LinkError](err); ok {
		err = onLink.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func replace(path string, content []byte) error {
	// os.CreateTemp would ignore the umask and hide the report from other users.
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
