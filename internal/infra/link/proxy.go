package link

import (
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// Proxy serves a link over TLS on loopback.
type Proxy struct {
	// Config and the file Kubeconfig lead through the proxy, as the subject's user.
	Config     *rest.Config
	Kubeconfig string
	server     *http.Server
}

// Serve starts a proxy to the server in subject, and writes its kubeconfig into dir.
//
// A client certificate cannot pass through a proxy, so the subject gets a token that
// stands for its credentials here. Any other request goes on with only those that it brought.
func (l *Link) Serve(subject *rest.Config, dir string) (*Proxy, error) {
	subject = rest.CopyConfig(subject)
	subject.DisableCompression = true // What the subject asks for passes through as it is.
	server, _, err := rest.DefaultServerUrlFor(subject)
	if err != nil {
		return nil, err
	}
	who := identities{token: rand.Text()}
	if who.subject, err = rest.TransportFor(subject); err != nil {
		return nil, err
	}
	if who.other, err = rest.TransportFor(rest.AnonymousClientConfig(subject)); err != nil {
		return nil, err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{
		Config: &rest.Config{
			Host: "https://" + listener.Addr().String(), BearerToken: who.token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
			QPS: subject.QPS, Burst: subject.Burst, WarningHandler: subject.WarningHandler,
		},
		Kubeconfig: filepath.Join(dir, "link.kubeconfig"),
		server: &http.Server{
			TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}, ReadHeaderTimeout: time.Minute, ErrorLog: quiet,
			Handler: &httputil.ReverseProxy{
				Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) }, Transport: l.Wrap(who), ErrorLog: quiet,
				// No reply is to look like no reply, and not like a gateway's.
				ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
			},
		},
	}
	if err := p.writeKubeconfig(); err != nil {
		_ = listener.Close() // The first error says more.
		return nil, err
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }() // It ends with Close.
	return p, nil
}

func (p *Proxy) writeKubeconfig() error {
	const name = "evictcheck"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.Config.Host, CertificateAuthorityData: p.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: p.Config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, p.Kubeconfig)
}

// Close stops the proxy, and ends its connections.
func (p *Proxy) Close() { _ = p.server.Close() } // Its listener is closed either way.

type identities struct {
	token          string
	subject, other http.RoundTripper
}

func (i identities) RoundTrip(request *http.Request) (*http.Response, error) {
	if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+i.token)) != 1 {
		return i.other.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.Header.Del("Authorization")
	return i.subject.RoundTrip(request)
}
