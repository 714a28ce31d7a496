package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	// maxNodes is ten times the largest cluster that Kubernetes supports.
	maxNodes = 50_000
	// maxObject has room for the JSON of the largest Node or Pod that etcd stores by default.
	maxObject = 4 << 20
	// Few requests at once may hold an object above largeObject. So connections
	// that stall cost little memory each, and keep no ordinary request waiting.
	largeObject      = 256 << 10
	maxLargeRequests = 4
	readSize         = 32 << 10
)

var (
	errTooLarge = errors.New("it is too large")
	errBusy     = errors.New("too many requests with large objects are under way")
)

// meteredBody bounds how much the decoder may read for one value.
type meteredBody struct {
	from       io.Reader
	read       int
	large      chan struct{}
	holdsLarge bool
}

func (b *meteredBody) Read(p []byte) (int, error) {
	if b.read > maxObject {
		return 0, fmt.Errorf("%w: a node or pod may have %d MiB", errTooLarge, maxObject>>20)
	}
	if b.read > largeObject && !b.holdsLarge {
		select {
		case b.large <- struct{}{}:
			b.holdsLarge = true
		default:
			return 0, errBusy
		}
	}
	n, err := b.from.Read(p[:min(len(p), readSize)])
	b.read += n
	return n, err
}

func (b *meteredBody) release() {
	if b.holdsLarge {
		<-b.large
	}
}

// request walks the extender protocol's arguments.
type request struct {
	body    *meteredBody
	decoder *json.Decoder
	// value is the last one read.
	value json.RawMessage
}

// eachNode visits the request's nodes as they came. The scheduler scores the objects
// that it gets back, so they must keep fields that this build does not know.
func eachNode(body *meteredBody, visit func(json.RawMessage) error) error {
	r := request{body: body, decoder: json.NewDecoder(body)}
	listed, count := false, 0
	node := func() error {
		if count++; count > maxNodes {
			return fmt.Errorf("%w: it may have %d nodes", errTooLarge, maxNodes)
		}
		err := r.readValue()
		if err == nil {
			err = visit(r.value)
		}
		if err != nil {
			return fmt.Errorf("node %d: %w", count, err)
		}
		return nil
	}
	_, err := r.field("nodes", func() (err error) {
		listed, err = r.field("items", func() error {
			_, err := r.each('[', node)
			return err
		})
		return err
	})
	if err == nil && !listed {
		return errors.New("it has no Node objects; set nodeCacheCapable to false")
	}
	return err
}

func (r *request) readValue() error {
	r.body.read = 0
	return r.decoder.Decode(&r.value)
}

// field reads an object, and leaves one field's value to read. It returns false for null.
func (r *request) field(name string, read func() error) (bool, error) {
	return r.each('{', func() error {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		if key, _ := token.(string); strings.EqualFold(key, name) {
			return read()
		}
		return r.readValue()
	})
}

// each reads an object or an array, and leaves each member to read. It returns false for null.
func (r *request) each(opening json.Delim, read func() error) (bool, error) {
	token, err := r.decoder.Token()
	if err != nil || token == nil {
		return false, err
	}
	if token != opening {
		return false, fmt.Errorf("%s is missing before byte %d", opening, r.decoder.InputOffset())
	}
	for r.decoder.More() {
		if err := read(); err != nil {
			return false, err
		}
	}
	_, err = r.decoder.Token()
	return true, err
}
