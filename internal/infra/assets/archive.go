package assets

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
)

// extractTar writes one member of a .tar.gz file as the program at path.
func extractTar(archive, member, path string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for members := tar.NewReader(unzipped); ; {
		switch header, err := members.Next(); {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it holds no %s", member)
		case err != nil:
			return err
		case header.Name == member:
			return writeProgram(path, members)
		}
	}
}

// extractZip writes one member of a .zip file as the program at path.
func extractZip(archive, member, path string) error {
	members, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer members.Close()
	content, err := members.Open(member)
	if err != nil {
		return err
	}
	defer content.Close()
	return writeProgram(path, content)
}
