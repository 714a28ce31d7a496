package cluster

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// RBAC is the manifest that grants what this target needs. The preflight checks for exactly that.
//
//go:embed rbac.yaml
var RBAC string

// The roles in RBAC.
const (
	mainRole  = "evictcheck"
	faultRole = "evictcheck-api-faults"
)

// permissionsOf lists what the Role and the ClusterRole of that name grant.
func permissionsOf(name string) ([]authorizationv1.ResourceAttributes, error) {
	var permissions []authorizationv1.ResourceAttributes
	for document := range strings.SplitSeq(RBAC, "\n---\n") {
		var role rbacv1.Role // Of any other kind, this reads no rules.
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			return nil, err
		}
		if role.Name != name {
			continue
		}
		for _, rule := range role.Rules {
			for _, path := range rule.Resources {
				resource, subresource, _ := strings.Cut(path, "/")
				for _, verb := range rule.Verbs {
					permissions = append(permissions, authorizationv1.ResourceAttributes{
						Namespace: role.Namespace, Verb: verb, Group: rule.APIGroups[0], Resource: resource, Subresource: subresource,
						Name: strings.Join(rule.ResourceNames, ""), // No rule has several.
					})
				}
			}
		}
	}
	return permissions, nil
}

// missing lists what a role grants and the user may not do, with a line for each resource.
func (c *connection) missing(ctx context.Context, role string) ([]string, error) {
	wanted, err := permissionsOf(role)
	if err != nil {
		return nil, err
	}
	allowed := make([]bool, len(wanted))
	var asking errgroup.Group
	asking.SetLimit(requestsAtOnce)
	for i := range wanted {
		asking.Go(func() error {
			return persist(ctx, func(ctx context.Context) error {
				review, err := c.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
					Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &wanted[i]},
				}, metav1.CreateOptions{})
				allowed[i] = err == nil && review.Status.Allowed
				return err
			})
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, fmt.Errorf("asking the cluster what this user may do: %w", err)
	}

	var lines []string
	last := ""
	for i, permission := range wanted {
		switch what := describe(permission); {
		case allowed[i]:
		case what == last:
			lines[len(lines)-1] += ", " + permission.Verb
		default:
			lines, last = append(lines, what+": "+permission.Verb), what
		}
	}
	return lines, nil
}

func describe(p authorizationv1.ResourceAttributes) string {
	what := strings.TrimSuffix(p.Resource+"."+p.Group, ".")
	if p.Subresource != "" {
		what += "/" + p.Subresource
	}
	if p.Namespace != "" {
		what += " in " + p.Namespace
	}
	return what
}
