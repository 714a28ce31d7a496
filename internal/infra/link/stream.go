package link

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// stream is the body of one watch. It passes on whole events, on its reader's goroutine.
type stream struct {
	link      *Link
	feed      *feed
	selection string
	ctx       context.Context
	cancel    context.CancelFunc
	// severed is guarded by the link's lock.
	severed bool

	body           io.Closer
	source         *bufio.Reader
	nextEvent      func(source *bufio.Reader, buffer []byte) ([]byte, error)
	buffer, unread []byte
	err            error
}

func (s *stream) reading(response *http.Response) io.ReadCloser {
	s.body, s.source = response.Body, bufio.NewReaderSize(response.Body, 512) // Longer reads pass it by.
	switch format := response.Header.Get("Content-Type"); {
	case strings.HasPrefix(format, runtime.ContentTypeProtobuf):
		s.nextEvent = nextFrame
	case strings.HasPrefix(format, runtime.ContentTypeJSON):
		s.nextEvent = nextLine
	default:
		s.nextEvent = nextBytes
	}
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && s.err == nil {
		s.buffer, s.err = s.nextEvent(s.source, s.buffer[:0])
		if err := s.awaitRelease(); err != nil {
			s.buffer, s.err = nil, err
		}
		s.unread = s.buffer
	}
	if len(s.unread) == 0 {
		return 0, s.err
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// awaitRelease returns once no fault holds the watch, with an error if it is not to go on.
func (s *stream) awaitRelease() error {
	for {
		var released <-chan struct{}
		s.link.mu.Lock()
		severed := s.severed
		if len(s.feed.holds) > 0 {
			released = s.feed.holds[0].released
		}
		s.link.mu.Unlock()
		switch {
		case severed:
			return io.EOF
		case released == nil:
			return nil
		case s.ctx.Err() != nil:
			return s.ctx.Err()
		}
		select {
		case <-released:
		case <-s.ctx.Done():
		}
	}
}

// sever ends the watch as a server would. The caller holds the link's lock.
func (s *stream) sever() {
	s.severed = true
	s.cancel()
}

func (s *stream) leave() {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	delete(s.feed.open, s)
}

func (s *stream) Close() error {
	s.leave()
	defer s.cancel()
	return s.body.Close()
}

// nextFrame reads a protobuf event, which its length precedes.
func nextFrame(source *bufio.Reader, buffer []byte) ([]byte, error) {
	const prefix = 4
	head, err := source.Peek(prefix)
	if err != nil {
		return nil, err
	}
	buffer = append(buffer, make([]byte, prefix+int(binary.BigEndian.Uint32(head)))...)
	n, err := io.ReadFull(source, buffer)
	return buffer[:n], err
}

func nextLine(source *bufio.Reader, _ []byte) ([]byte, error) { return source.ReadBytes('\n') }

// nextBytes is for a format with no framing. Its client may see an event cut short, as on a broken connection.
func nextBytes(source *bufio.Reader, buffer []byte) ([]byte, error) {
	buffer = append(buffer, make([]byte, source.Size())...)
	n, err := source.Read(buffer)
	return buffer[:n], err
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
