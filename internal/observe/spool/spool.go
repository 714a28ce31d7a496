// Package spool sorts by time more values than fit in memory.
package spool

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// runBytes is how much is sorted in memory at once. To merge, each such run needs only readBytes.
	runBytes  = 8 << 20
	readBytes = 8 << 10
	// headBytes are a value's time and length.
	headBytes = 12
)

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Sorted keeps values in their own binary form or else as JSON, in a temporary file once they are many. The zero value is ready to use.
type Sorted[T any] struct {
	// framed has each value after its head, and starts says where each head is.
	framed []byte
	starts []int

	file *os.File
	// ends has the end of each sorted run in the file.
	ends []int64
}

// appender lets the encoder add to the run in hand.
type appender struct{ to *[]byte }

func (a appender) Write(p []byte) (int, error) {
	*a.to = append(*a.to, p...)
	return len(p), nil
}

// Add keeps a value. Those with the same time stay in the order in which they came.
func (s *Sorted[T]) Add(at time.Time, value T) error {
	start := len(s.framed)
	if start > runBytes/32 && cap(s.framed) < runBytes {
		s.framed = slices.Grow(s.framed, runBytes) // At once, and not by a quarter each time.
	}
	s.framed = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(s.framed, uint64(at.UnixNano())), 0)
	var err error
	if own, packs := any(&value).(encoding.BinaryAppender); packs {
		s.framed, err = own.AppendBinary(s.framed)
	} else {
		err = json.MarshalWrite(appender{&s.framed}, &value, lenient)
	}
	if err != nil {
		s.framed = s.framed[:start]
		return err
	}
	binary.BigEndian.PutUint32(s.framed[start+8:], uint32(len(s.framed)-start-headBytes))
	if s.starts = append(s.starts, start); len(s.framed) < runBytes {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("writing a temporary file (TMPDIR says where): %w", err)
	}
	return nil
}

func timeIn(head []byte) int64 { return int64(binary.BigEndian.Uint64(head)) }

func lengthIn(head []byte) int { return int(binary.BigEndian.Uint32(head[8:])) }

func (s *Sorted[T]) sort() {
	slices.SortFunc(s.starts, func(a, b int) int { return cmp.Or(cmp.Compare(timeIn(s.framed[a:]), timeIn(s.framed[b:])), a-b) })
}

func (s *Sorted[T]) frame(start int) []byte {
	return s.framed[start : start+headBytes+lengthIn(s.framed[start:])]
}

func (s *Sorted[T]) spill() (err error) {
	end := int64(len(s.framed))
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "evictcheck-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // So that a kill leaves nothing behind. Where an open file cannot go, Close removes it.
	} else {
		end += s.ends[len(s.ends)-1]
	}
	s.sort()
	out := bufio.NewWriterSize(s.file, 1<<16)
	for _, start := range s.starts {
		_, _ = out.Write(s.frame(start)) // Flush reports what goes wrong.
	}
	s.framed, s.starts, s.ends = s.framed[:0], s.starts[:0], append(s.ends, end)
	return out.Flush()
}

// Each visits the values from the earliest on, until visit fails.
func (s *Sorted[T]) Each(visit func(T) error) error {
	decode := func(text []byte) error {
		var value T
		var err error
		if own, packs := any(&value).(encoding.BinaryUnmarshaler); packs {
			err = own.UnmarshalBinary(text)
		} else {
			err = json.Unmarshal(text, &value, lenient)
		}
		if err != nil {
			return err
		}
		return visit(value)
	}
	if s.file == nil {
		s.sort()
		for _, start := range s.starts {
			if err := decode(s.frame(start)[headBytes:]); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	var open runs
	var start int64
	for i, end := range s.ends {
		if r := (&run{in: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), readBytes), number: i}); end > start {
			if _, err := io.ReadFull(r.in, r.head[:]); err != nil {
				return err
			}
			open = append(open, r)
		}
		start = end
	}
	heap.Init(&open)
	for text := []byte(nil); len(open) > 0; {
		r := open[0]
		text = slices.Grow(text[:0], lengthIn(r.head[:]))[:lengthIn(r.head[:])]
		if _, err := io.ReadFull(r.in, text); err != nil {
			return err
		}
		if err := decode(text); err != nil {
			return err
		}
		switch _, err := io.ReadFull(r.in, r.head[:]); {
		case err == nil:
			heap.Fix(&open, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		default:
			return err
		}
	}
	return nil
}

// Close forgets the values.
func (s *Sorted[T]) Close() error {
	file := s.file
	if *s = (Sorted[T]{}); file == nil {
		return nil
	}
	err := file.Close()
	_ = os.Remove(file.Name())
	return err
}

type run struct {
	in     *bufio.Reader
	head   [headBytes]byte
	number int
}

// runs is a heap, with the run that has the earliest value first.
type runs []*run

func (r runs) Len() int      { return len(r) }
func (r runs) Swap(i, j int) { r[i], r[j] = r[j], r[i] }
func (r *runs) Push(x any)   { *r = append(*r, x.(*run)) }

func (r runs) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(timeIn(r[i].head[:]), timeIn(r[j].head[:])), r[i].number-r[j].number) < 0
}

func (r *runs) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}
