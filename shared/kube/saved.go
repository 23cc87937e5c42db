package kube

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/internal/lists"
)

// Saved is the output of kubectl get machines. It adds to what the live clusters say, and stands in for one that cannot be asked.
type Saved struct {
	at       time.Time
	machines []Machine
	nodes    []Node
}

// ReadSaved reads a file of JSON or YAML. Its modification time says when it was saved.
func ReadSaved(path string) (*Saved, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--machines: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("--machines: %w", err)
	}
	saved, err := ParseSaved(file, info.ModTime())
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save `kubectl get machines -A -o json`", path, err)
	}
	return saved, nil
}

func (s *Saved) clusters() []string {
	if s == nil {
		return nil
	}
	return lists.Pick(s.machines, func(m Machine) (string, bool) { return m.Cluster, m.Cluster != "" })
}

// covers reports whether the file has Machines of the cluster. One whose Machines name no cluster covers them all.
func (s *Saved) covers(id string) bool {
	return s != nil && slices.ContainsFunc(s.machines, func(m Machine) bool { return m.Cluster == "" || strings.EqualFold(m.Cluster, id) })
}

// standsIn reports whether the file takes the place of an API server that gave no answer. Where a connection was wanted,
// a file without Nodes would quietly do away with the check for them.
func (s *Saved) standsIn(e *endpoint) bool {
	return s.covers(e.ID) && (e.Kubeconfig == "" || len(s.nodes) > 0)
}
