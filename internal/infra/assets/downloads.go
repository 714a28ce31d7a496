package assets

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/evictcheck/evictcheck/internal/infra/sleep"
)

const (
	kubernetesDownloads = "https://dl.k8s.io/release"
	etcdDownloads       = "https://github.com/etcd-io/etcd/releases/download"
	downloadPatience    = 30 * time.Second
	downloadTries       = 3
	maxChecksumFile     = 1 << 20
)

var errNotFound = errors.New("404 Not Found")

// retryPause is the wait before a download's second try. The third waits twice as long.
var retryPause = time.Second

// downloads fetches the projects' own release builds.
type downloads struct {
	// kubernetes and etcd are the URLs below which each release has a folder.
	kubernetes, etcd string
	os, arch         string
	// patience is how long a server may send nothing.
	patience time.Duration
}

func (downloads) String() string { return "release" }

func (d downloads) fetch(ctx context.Context, o order) error {
	if o.isEtcd() {
		return d.fetchEtcd(ctx, o)
	}
	if d.os != "linux" {
		return errors.New("the official server downloads are for Linux only")
	}
	for _, name := range o.names {
		address := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", strings.TrimRight(d.kubernetes, "/"), o.release, d.os, d.arch, name)
		sum, err := d.checksum(ctx, address+".sha256", name)
		if errors.Is(err, errNotFound) {
			return fmt.Errorf("%w: %w", errNoSuchRelease, err)
		}
		if err != nil {
			return err
		}
		if err := d.save(ctx, o, address, name, sum); err != nil {
			return err
		}
	}
	return nil
}

func (d downloads) fetchEtcd(ctx context.Context, o order) error {
	folder := strings.TrimRight(d.etcd, "/") + "/v" + etcdVersion + "/"
	stem := fmt.Sprintf("etcd-v%s-%s-%s", etcdVersion, d.os, d.arch)
	archive, extract := stem+".tar.gz", extractTar
	if d.os != "linux" {
		archive, extract = stem+".zip", extractZip
	}
	sum, err := d.checksum(ctx, folder+"SHA256SUMS", archive)
	if err != nil {
		return err
	}
	if err := d.save(ctx, o, folder+archive, archive, sum); err != nil {
		return err
	}
	if err := extract(filepath.Join(o.dir, archive), stem+"/"+etcd, filepath.Join(o.dir, etcd)); err != nil {
		return fmt.Errorf("%s: %w", archive, err)
	}
	return nil
}

// checksum reads a file of "SUM NAME" lines, or of one bare sum.
func (d downloads) checksum(ctx context.Context, address, name string) (string, error) {
	var text []byte
	err := d.get(ctx, address, func(body io.Reader, _ int64) (err error) {
		text, err = io.ReadAll(io.LimitReader(body, maxChecksumFile))
		return err
	})
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		ours := len(fields) == 1 || len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name
		if ours && len(fields[0]) == 2*sha256.Size {
			return strings.ToLower(fields[0]), nil
		}
	}
	return "", fmt.Errorf("the checksum file has no SHA-256 for %s", name)
}

func (d downloads) save(ctx context.Context, o order, address, name, sum string) error {
	return d.get(ctx, address, func(body io.Reader, size int64) error {
		if size > 0 {
			fmt.Fprintf(o.progress, "  downloading %s (%.0f MB)\n", name, float64(size)/1e6)
		} else {
			fmt.Fprintf(o.progress, "  downloading %s\n", name)
		}
		defer remind(o.progress, "downloading")()
		os.Remove(filepath.Join(o.dir, name)) // What an earlier try left.
		hash := sha256.New()
		if err := writeProgram(filepath.Join(o.dir, name), io.TeeReader(body, hash)); err != nil {
			return err
		}
		if got := hex.EncodeToString(hash.Sum(nil)); got != sum {
			return fmt.Errorf("its SHA-256 is %s, but the published one is %q", got, sum)
		}
		return nil
	})
}

// get hands a reply's body to read. It tries again only if the server was reached: behind a firewall, the next source is the way.
func (d downloads) get(ctx context.Context, address string, read func(body io.Reader, size int64) error) error {
	for try := 1; ; try++ {
		status, err := d.getOnce(ctx, address, read)
		passing := status == http.StatusOK || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError ||
			errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
		if err == nil || !passing || try == downloadTries || sleep.For(ctx, time.Duration(try)*retryPause) != nil {
			return err
		}
	}
}

// getOnce lets a slow link take as long as it needs, but not a silent one.
func (d downloads) getOnce(ctx context.Context, address string, read func(body io.Reader, size int64) error) (status int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(d.patience, func() { cancel(fmt.Errorf("nothing received for %s", d.patience)) })
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, fmt.Errorf("the mirror is not a URL: %w", errors.Unwrap(err))
	}
	failed := func(err error) error {
		if urlError, ok := errors.AsType[*url.Error](err); ok {
			err = urlError.Err
		}
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return fmt.Errorf("%s: %w", request.URL.Redacted(), err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, failed(err)
	}
	defer reply.Body.Close()
	switch reply.StatusCode {
	case http.StatusOK:
		err = read(livelyReader{reply.Body, silence, d.patience}, reply.ContentLength)
	case http.StatusNotFound:
		err = errNotFound
	default:
		err = errors.New(reply.Status)
	}
	if err != nil {
		err = failed(err)
	}
	return reply.StatusCode, err
}

// livelyReader puts off a timer for as long as data comes.
type livelyReader struct {
	io.Reader
	timer *time.Timer
	by    time.Duration
}

func (r livelyReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.by)
	return r.Reader.Read(p)
}

func writeProgram(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
