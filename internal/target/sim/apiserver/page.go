package apiserver

import (
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// listing is what a list has yet to send, as it was when the list began.
type listing struct {
	metav1.ListMeta
	items []runtime.Object
}

// page cuts the next page from all, or from the list that options continue.
func (s *Server) page(all listing, options *metav1.ListOptions) (listing, error) {
	if options.Continue != "" {
		i, err := strconv.Atoi(options.Continue)
		if err != nil || i < 0 || i >= len(s.unsent) {
			return all, apierrors.NewBadRequest("invalid continue token")
		}
		if version := options.ResourceVersion; version != "" && version != "0" {
			return all, apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
		}
		all = s.unsent[i]
	} else if options.ResourceVersion == "0" {
		return all, nil // The real server's cache ignores the limit.
	}
	if options.Limit <= 0 || options.Limit >= int64(len(all.items)) {
		return all, nil
	}
	s.unsent = append(s.unsent, listing{all.ListMeta, all.items[options.Limit:]})
	all.items, all.Continue = all.items[:options.Limit], strconv.Itoa(len(s.unsent)-1)
	return all, nil
}
