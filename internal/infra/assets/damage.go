package assets

import (
	"debug/elf"
	"debug/macho"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// sumPath is where the checksum of a cached program is kept.
func sumPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".crc32")
}

// sumOf is against accidents only, and quick enough for every start.
func sumOf(file io.Reader) (string, error) {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// usable reports whether a program is as it was installed or, if it has no checksum, whether it looks whole.
func usable(path string) bool {
	if !executable(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if want, _ := os.ReadFile(sumPath(path)); len(want) > 0 {
		got, err := sumOf(file)
		return err == nil && got == string(want)
	}
	info, err := file.Stat()
	return err == nil && !cutShort(file, uint64(info.Size()))
}

// cutShort reports whether a program ends before its own headers say. It leaves unknown formats to the system.
func cutShort(file io.ReaderAt, size uint64) bool {
	var magic [4]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil {
		return true
	}
	switch {
	case string(magic[:]) == elf.ELFMAG:
		program, err := elf.NewFile(file)
		return err != nil || slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Filesz > 0 && p.Off+p.Filesz > size })
	case binary.LittleEndian.Uint32(magic[:]) == macho.Magic64:
		program, err := macho.NewFile(file)
		return err != nil || slices.ContainsFunc(program.Loads, func(load macho.Load) bool {
			segment, ok := load.(*macho.Segment)
			return ok && segment.Filesz > 0 && segment.Offset+segment.Filesz > size
		})
	}
	return false
}
