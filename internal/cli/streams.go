package cli

import (
	"context"
	"io"
	"os"

	"golang.org/x/term"
)

// Streams are the program's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer

	// commandLine is how the program was called, for reports to repeat.
	commandLine []string
	// interactive means that In is a terminal.
	interactive bool
}

// until returns streams whose input gives way when ctx ends.
func (s Streams) until(ctx context.Context) Streams {
	file, isFile := s.In.(*os.File)
	s.interactive = isFile && term.IsTerminal(int(file.Fd()))
	s.In = interruptible{ctx, s.In}
	return s
}

// interruptible lets Ctrl-C end a wait for standard input.
type interruptible struct {
	ctx context.Context
	in  io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	go func(buffer []byte) { // not p, which is the caller's again once Read returns
		n, err := r.in.Read(buffer)
		done <- result{buffer[:n], err}
	}(make([]byte, len(p)))
	select {
	case read := <-done:
		return copy(p, read.data), read.err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}

// terminalWidth returns 0 unless w is a terminal that can redraw a line.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}

func useColor(w io.Writer) bool { return os.Getenv("NO_COLOR") == "" && terminalWidth(w) > 0 }
