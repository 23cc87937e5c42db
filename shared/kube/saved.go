package kube

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// savedLife is how long a file may speak for a cluster in a termination.
	savedLife = time.Hour
	clockSkew = time.Minute
)

// Saved is the output of kubectl get machines, in place of a connection.
type Saved struct {
	machines Machines
	nodes    []Node
}

// Doubt says why saved claims cannot justify a removal of something made at the given time, or is empty.
func (m Machines) Doubt(made, now time.Time) string {
	switch {
	case m.Saved.IsZero():
		return ""
	case now.Sub(m.Saved) > savedLife:
		return "the --machines file is over an hour old"
	case m.Saved.Sub(now) > clockSkew:
		return "the --machines file is dated in the future"
	case made.After(m.Saved):
		return "it was launched after the --machines file was saved"
	}
	return ""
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
	saved, err := parseSaved(file, info.ModTime())
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save `kubectl get machines -A -o json`", path, err)
	}
	return saved, nil
}

func (s *Saved) clusters() []string {
	var ids []string
	if s != nil {
		for _, m := range s.machines.Items {
			if m.Cluster != "" && !slices.Contains(ids, m.Cluster) {
				ids = append(ids, m.Cluster)
			}
		}
	}
	return ids
}

// covers reports whether the file speaks for the cluster. One whose machines name no cluster speaks for any.
func (s *Saved) covers(id string) bool {
	return s != nil && slices.ContainsFunc(s.machines.Items, func(m Machine) bool { return m.Cluster == "" || strings.EqualFold(m.Cluster, id) })
}
