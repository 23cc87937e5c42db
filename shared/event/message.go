package event

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const (
	messageVersion = 1
	// maxCount is far above any hop or depth that is followed, and keeps adding one to them safe.
	maxCount = 1 << 20
)

// message is what the janitor queues for itself. Its items stay raw, so that a bad one does not cost the others.
type message struct {
	Janitor int               `json:"janitor"`
	Signals []json.RawMessage `json:"signals,omitempty"`
	Refs    []json.RawMessage `json:"refs,omitempty"`
	Hop     int               `json:"hop,omitempty"`
	Depth   int               `json:"depth,omitempty"`
}

func parseMessage(d *decoder, o object) error {
	// The version comes first: another one may have other types.
	if version := o.members["janitor"]; bestEffort[int](version) != messageVersion {
		return fmt.Errorf("unknown janitor message version %s: this build reads version %d", printable(string(version), 40), messageVersion)
	}
	var m message
	if err := unmarshal(o.raw, &m); err != nil {
		return err
	}
	if min(m.Hop, m.Depth) < 0 || max(m.Hop, m.Depth) > maxCount {
		return fmt.Errorf("hop %d or depth %d is out of range", m.Hop, m.Depth)
	}
	d.out.Hop = max(d.out.Hop, m.Hop)
	d.out.Depth = max(d.out.Depth, m.Depth)
	each(d, "signals", m.Signals, d.signal)
	each(d, "refs", m.Refs, d.ref)
	return nil
}

func each[T any](d *decoder, name string, items []json.RawMessage, add func(T) error) {
	d.push(step{name: name})
	defer d.pop()
	for i := 0; i < len(items) && d.stop == nil; i++ {
		var item T
		d.push(step{index: i})
		err := unmarshal(items[i], &item)
		if err == nil {
			err = add(item)
		}
		d.problem(err)
		d.pop()
	}
}

// ref checks only the form. Which rules exist, and what their resources look like, is for the engine to say.
func (d *decoder) ref(r Ref) error {
	if r.Rule == "" || r.Resource == "" {
		return errors.New("a ref needs a rule and a resource")
	}
	if max(len(r.Rule), len(r.Resource), len(r.Item), len(r.Owner)) > maxID {
		return errors.New("the ref is too long")
	}
	err := checkPlace(r.Place)
	if err == nil && d.hasRoomFor(r.size()) {
		d.out.Refs = append(d.out.Refs, r)
	}
	return err
}

func checkPlace(place string) error {
	switch parts := strings.SplitN(place, "/", 4); {
	case len(parts) == 3 && Cloud(parts[0]) == AWS:
		return cmp.Or(required("account", parts[1], accountPattern()), required("region", parts[2], regionPattern()))
	case len(parts) == 2 && Cloud(parts[0]) == Azure:
		return required("subscription", strings.ToLower(parts[1]), subscriptionPattern())
	}
	return fmt.Errorf("malformed place %s", quote(place))
}
