package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"cloudjanitor/shared/text"
)

const (
	pageSize = 250
	// pageTimeout is all that a cluster which does not answer may cost.
	pageTimeout = 8 * time.Second
)

var errNotInstalled = errors.New("the kind is not installed")

// kind is a resource with the versions to try, newest first.
type kind struct {
	name, group, resource string
	versions              []string
}

const (
	azureMachine  = "AzureMachine"
	gardenerGroup = "machine.sapcloud.io"
)

func nodeKind() kind { return kind{"Node", "", "nodes", []string{"v1"}} }

func machineKinds() []kind {
	const capi = "infrastructure.cluster.x-k8s.io"
	return []kind{
		{"Machine", "machine.openshift.io", "machines", []string{"v1beta1"}},
		{"AWSMachine", capi, "awsmachines", []string{"v1beta2", "v1beta1"}},
		{azureMachine, capi, "azuremachines", []string{"v1beta2", "v1beta1"}},
		{"Machine", gardenerGroup, "machines", []string{"v1alpha1"}},
	}
}

// list reads all objects of a kind in every namespace, or fails.
func (c *connection) list(ctx context.Context, k kind) ([]item, error) {
	for _, version := range k.versions {
		items, err := c.listVersion(ctx, k, version)
		if !errors.Is(err, errNotInstalled) {
			return items, err
		}
	}
	return nil, errNotInstalled
}

func (c *connection) listVersion(ctx context.Context, k kind, version string) ([]item, error) {
	resource := schema.GroupVersionResource{Group: k.group, Version: version, Resource: k.resource}
	var items []item
	var kept tally
	keep := func(o object) error {
		o.Kind = cmp.Or(o.Kind, k.name)
		one, err := kept.keep(o)
		items = append(items, one)
		return err
	}
	for next := ""; ; {
		page, err := c.page(ctx, resource, next, keep)
		switch {
		case apierrors.IsNotFound(err) && next == "":
			return nil, c.confirmAbsent(ctx, resource, err)
		case apierrors.IsForbidden(err) && k.group == gardenerGroup && c.lacks(ctx, resource):
			// The server refuses a call before it looks for the kind. A role without Gardener's Machines is enough where there are none.
			return nil, errNotInstalled
		case apierrors.IsForbidden(err):
			return nil, fmt.Errorf("it needs the permission to list %s: %w", resource.GroupResource(), err)
		case err != nil:
			return nil, fmt.Errorf("listing %s: %w", k.resource, err)
		case page.Kind != k.name+"List":
			// Any object reads as a list of nothing.
			return nil, fmt.Errorf("listing %s: the answer is not a list of them", k.resource)
		}
		if next = page.Metadata.Continue; next == "" {
			return items, nil
		}
	}
}

// page decodes an item at a time. The client's own List makes maps of them all, which take many times the size of the answer.
func (c *connection) page(
	ctx context.Context, resource schema.GroupVersionResource, next string, each func(object) error,
) (document, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	root := "/apis"
	if resource.Group == "" {
		root = "/api"
	}
	request := c.rest.Get().AbsPath(path.Join(root, resource.Group, resource.Version, resource.Resource)).
		SetHeader("Accept", "application/json").Param("limit", strconv.Itoa(pageSize))
	if next != "" {
		request.Param("continue", next)
	}
	result := request.Do(ctx)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](result.Error()); tooLarge {
		return document{}, fmt.Errorf("the answer is larger than the limit of %s", text.Size(maxAnswer))
	} else if err := result.Error(); err != nil {
		return document{}, err
	}
	body, _ := result.Raw() // its error is the one above
	stream := newJSONStream(bytes.NewReader(body))
	page, err := stream.next(each)
	if errors.Is(err, io.EOF) {
		return page, errors.New("the answer is empty")
	} else if err != nil {
		return page, err
	}
	if _, err := stream.decoder.Token(); !errors.Is(err, io.EOF) {
		return page, cmp.Or(err, errors.New("the answer goes on after the list"))
	}
	return page, nil
}

// answered reports whether the error is the API server's own, as opposed to a failure to reach it.
func answered(err error) bool {
	var status apierrors.APIStatus
	return errors.Is(err, errNotInstalled) || errors.As(err, &status)
}
