package event

import (
	"encoding/json"
	"fmt"
)

// Encode writes work as the janitor's own queue messages, each of at most limit bytes and as full as the order
// allows: the signals first, then the refs. Every message carries the hop and the depth. No work gives no message.
func Encode(w Work, limit int) ([][]byte, error) {
	p := packer{limit: limit, open: message{Janitor: messageVersion, Hop: w.Hop, Depth: w.Depth}}
	empty, err := json.Marshal(p.open)
	if err != nil {
		return nil, err
	}
	p.empty = len(empty)
	p.size = len(empty)
	for _, s := range w.Signals {
		if err := p.add("signals", &p.open.Signals, s); err != nil {
			return nil, fmt.Errorf("cannot queue the signal for %s: %w", quote(s.Resource), err)
		}
	}
	for _, r := range w.Refs {
		if err := p.add("refs", &p.open.Refs, r); err != nil {
			return nil, fmt.Errorf("cannot queue the ref to %s: %w", quote(r.Resource), err)
		}
	}
	if err := p.flush(); err != nil {
		return nil, err
	}
	return p.done, nil
}

// packer counts the size of the open message as it grows, which saves writing it anew for each item.
type packer struct {
	limit, empty, size int
	open               message
	done               [][]byte
}

func (p *packer) add(name string, list *[]json.RawMessage, item any) error {
	raw, err := json.Marshal(item)
	if err != nil {
		return err
	}
	asFirst := len(`,"":[]`) + len(name) + len(raw)
	if p.empty+asFirst > p.limit {
		return fmt.Errorf("it needs %d bytes alone, and a message holds %d", p.empty+asFirst, p.limit)
	}
	cost := asFirst
	if len(*list) > 0 {
		cost = len(",") + len(raw)
	}
	if p.size+cost > p.limit {
		if err := p.flush(); err != nil {
			return err
		}
		cost = asFirst
	}
	*list, p.size = append(*list, raw), p.size+cost
	return nil
}

func (p *packer) flush() error {
	if p.size == p.empty {
		return nil
	}
	raw, err := json.Marshal(p.open)
	if err != nil {
		return err
	}
	p.done = append(p.done, raw)
	p.open.Signals, p.open.Refs, p.size = nil, nil, p.empty
	return nil
}
