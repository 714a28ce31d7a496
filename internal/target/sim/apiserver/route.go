package apiserver

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

var knownParameters = []string{
	"allowWatchBookmarks", "continue", "fieldManager", "fieldSelector", "fieldValidation", "force", "labelSelector", "limit",
	"pretty", "resourceVersion", "resourceVersionMatch", "sendInitialEvents", "timeout", "timeoutSeconds", "watch",
}

// request is an HTTP request whose path and headers have been understood.
type request struct {
	*http.Request
	at     address
	query  url.Values
	body   []byte
	accept media
}

func (c *Connection) serve(req *http.Request, body []byte) (*http.Response, error) {
	at, found := c.server.parsePath(req.URL.Path)
	if !found {
		if document := c.server.discover(req.URL.Path); document != nil && req.Method == http.MethodGet {
			return respond(http.StatusOK, formatJSON, must(json.Marshal(document))), nil
		}
		return nil, lacking("that path; for a custom resource, give its definition to fuzz.Install")
	}
	accept, err := negotiate(req.Header.Get("Accept"), at.resource.custom)
	if err != nil {
		return nil, err
	}
	r := request{Request: req, at: at, query: req.URL.Query(), body: body, accept: accept}
	for name := range r.query {
		if !slices.Contains(knownParameters, name) {
			return nil, lacking("the parameter " + name)
		}
	}

	collection := at.name == ""
	stored := at.subresource == "" || at.subresource == "status"
	if req.Method == http.MethodGet && collection {
		return c.serveCollection(r)
	}
	if err := accept.fits(metadataKind); err != nil {
		return nil, err
	}
	switch {
	case req.Method == http.MethodGet && stored && !r.query.Has("watch"):
		if at.resource == namespaces {
			c.server.assumeInstalled(at.name)
		}
		return r.answer(c.server.lookUp(at.resource, at.namespace, at.name))
	case at.resource.readOnly:
		return nil, lacking("writing " + at.resource.plural)
	case req.Method == http.MethodPost && at.subresource == "binding":
		return c.serveBinding(r)
	case req.Method == http.MethodPost && at.subresource == "eviction":
		return c.serveEviction(r)
	case req.Method == http.MethodPost && collection, req.Method == http.MethodPut && !collection && stored:
		return c.serveWrite(r)
	case req.Method == http.MethodPatch && !collection && stored:
		return c.servePatch(r)
	case req.Method == http.MethodDelete && !collection && at.subresource == "":
		return c.serveDelete(r)
	}
	return nil, lacking("that verb")
}

func (s *Server) parsePath(path string) (at address, found bool) {
	var version schema.GroupVersion
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		version.Version, parts = parts[1], parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		version.Group, version.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return at, false
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		at.namespace, parts = parts[1], parts[2:]
	}
	if at.resource = s.findResource(version, parts[0]); at.resource == nil || len(parts) > 3 {
		return at, false
	}
	if len(parts) > 1 {
		at.name = parts[1]
	}
	if len(parts) > 2 {
		at.subresource = parts[2]
	}
	return at, (at.resource.namespaced || at.namespace == "") &&
		(at.subresource == "" || slices.Contains(at.resource.subresources, at.subresource))
}

func (c *Connection) serveCollection(r request) (*http.Response, error) {
	var options metav1.ListOptions
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&r.query, &options, nil); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if options.Watch {
		if err := r.accept.fits(metadataKind); err != nil {
			return nil, err
		}
		w, err := c.server.watch(r.Context(), r.at, &options)
		if err != nil {
			return nil, err
		}
		return c.respondStream(w, r.accept), nil
	}
	if err := r.accept.fits(metadataListKind); err != nil {
		return nil, err
	}
	list, err := c.server.list(r.at, &options)
	if err != nil {
		return nil, err
	}
	return respond(http.StatusOK, r.accept.format, list.bytes(r.at.resource, r.accept)), nil
}

func (c *Connection) serveWrite(r request) (*http.Response, error) {
	obj := r.at.resource.newObject()
	if err := r.decode(r.at.resource.kind.Kind, obj); err != nil {
		return nil, err
	}
	switch at := r.at; {
	case r.Method == http.MethodPost:
		return created(r.answer(c.server.create(at, obj)))
	case at.resource.createdByUpdate && c.server.table(at.resource).find(at.namespace, at.name) == nil:
		return created(r.answer(c.server.createByUpdate(at, obj)))
	}
	return r.answer(c.server.update(r.at, obj, r.manager()))
}

func (c *Connection) servePatch(r request) (*http.Response, error) {
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	if kind := types.PatchType(mediaType); kind != types.ApplyYAMLPatchType {
		return r.answer(c.server.patch(r.at, kind, r.body, r.manager()))
	}
	v, isNew, err := c.server.apply(r.at, r.body, r.query.Get("fieldManager"), r.query.Get("force") == "true")
	if isNew {
		return created(r.answer(v, err))
	}
	return r.answer(v, err)
}

func (c *Connection) serveDelete(r request) (*http.Response, error) {
	var options metav1.DeleteOptions
	if len(r.body) > 0 {
		if err := r.decode("DeleteOptions", &options); err != nil {
			return nil, err
		}
	}
	if err := c.mayDelete(r.at, &options); err != nil {
		return nil, err
	}
	return r.answer(c.server.delete(r.at, &options))
}

func (c *Connection) serveEviction(r request) (*http.Response, error) {
	var eviction policyv1.Eviction
	if err := r.decode("Eviction", &eviction); err != nil {
		return nil, err
	}
	if eviction.Name != r.at.name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	options := cmp.Or(eviction.DeleteOptions, &metav1.DeleteOptions{})
	if err := c.mayDelete(r.at, options); err != nil {
		return nil, err
	}
	return r.acknowledge(c.server.evict(r.at, options))
}

func (c *Connection) mayDelete(at address, options *metav1.DeleteOptions) error {
	switch {
	case len(options.DryRun) > 0:
		return lacking("dry runs")
	case at.resource == namespaces:
		return lacking("deleting namespaces")
	case c.exempt:
		return nil
	}
	return c.server.checkRefusal(at)
}

func (c *Connection) serveBinding(r request) (*http.Response, error) {
	var binding corev1.Binding
	if err := r.decode("Binding", &binding); err != nil {
		return nil, err
	}
	return r.acknowledge(c.server.bind(r.at, &binding))
}

func (r request) decode(kind string, into runtime.Object) error {
	content, err := negotiate(r.Header.Get("Content-Type"), false)
	if err != nil {
		return err
	}
	return decode(r.body, content.format, kind, into)
}

// manager is who owns the fields that the request changes.
func (r request) manager() string {
	program, _, _ := strings.Cut(r.UserAgent(), "/")
	return cmp.Or(r.query.Get("fieldManager"), program)
}

func (r request) answer(v *version, err error) (*http.Response, error) {
	if err != nil {
		return nil, err
	}
	return respond(http.StatusOK, r.accept.format, v.bytes(r.at.resource, r.accept)), nil
}

func created(response *http.Response, err error) (*http.Response, error) {
	if err == nil {
		response.StatusCode, response.Status = http.StatusCreated, http.StatusText(http.StatusCreated)
	}
	return response, err
}

func (r request) acknowledge(err error) (*http.Response, error) {
	if err != nil {
		return nil, err
	}
	return respondStatus(metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}, r.accept.format), nil
}
