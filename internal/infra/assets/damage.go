package assets

import (
	"debug/elf"
	"debug/macho"
	"encoding/binary"
	"io"
	"os"
	"slices"
)

// usable reports whether a file looks like a whole program. Running it would tell more, but would slow every start.
func usable(path string) bool {
	if !executable(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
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
