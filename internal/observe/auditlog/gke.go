package auditlog

import (
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evictcheck/evictcheck/internal/observe"
)

// gkeEntry is a LogEntry of Cloud Logging, whose payload is an AuditLog.
type gkeEntry struct {
	at        time.Time
	operation struct {
		First bool `json:"first"`
		Last  bool `json:"last"`
	}
	payload struct {
		// Method is like io.k8s.core.v1.pods.delete, and Resource like core/v1/namespaces/app/pods/web/status.
		Method         string `json:"methodName"`
		Resource       string `json:"resourceName"`
		Authentication struct {
			Principal string `json:"principalEmail"`
		} `json:"authenticationInfo"`
		Metadata struct {
			Agent string `json:"callerSuppliedUserAgent"`
		} `json:"requestMetadata"`
		Status struct {
			Code int `json:"code"`
		} `json:"status"`
		Request  jsontext.Value `json:"request"`
		Response jsontext.Value `json:"response"`
	}
}

func (g *gkeEntry) with(name []byte, value jsontext.Value) *gkeEntry {
	if g == nil {
		g = &gkeEntry{}
	}
	switch string(name) {
	case "timestamp":
		g.at = timeIn(value)
	case "operation":
		parse(value, &g.operation)
	default:
		parse(value, &g.payload)
	}
	return g
}

func (e *entry) takeGKE() {
	p := &e.gke.payload
	if !strings.HasPrefix(p.Method, "io.k8s.") {
		return
	}
	e.verb, e.by = p.Method[strings.LastIndexByte(p.Method, '.')+1:], observe.Actor{User: p.Authentication.Principal, Agent: p.Metadata.Agent}
	if e.gke.operation.First && !e.gke.operation.Last {
		e.stage = "RequestReceived"
	}
	// There is one time for the whole request.
	if at := e.gke.at; !at.IsZero() {
		e.received, e.completed = at.Add(-time.Second/2), at
	}
	// The codes are gRPC's: OK, DEADLINE_EXCEEDED, NOT_FOUND, ALREADY_EXISTS and ABORTED.
	switch p.Status.Code {
	case 0:
		e.code = http.StatusOK
	case 4:
		e.code = http.StatusGatewayTimeout
	case 5:
		e.code = http.StatusNotFound
	case 6, 10:
		e.code = http.StatusConflict
	default:
		e.code = http.StatusInternalServerError
	}
	path := append(strings.Split(p.Resource, "/"), "", "", "", "", "", "", "")
	if e.ref.Group, path = strings.TrimPrefix(path[0], "core"), path[2:]; path[0] == "namespaces" && path[2] != "" {
		e.ref.Namespace, path = path[1], path[2:]
	}
	if e.ref.Resource, e.ref.Name, e.ref.Subresource = observe.Resource(path[0]), path[1], path[2]; e.ref.matters() && !e.reads() {
		e.request, e.response = p.Request, p.Response
	}
}
