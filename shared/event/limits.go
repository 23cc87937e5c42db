package event

// limits bound what one input may cost. They are values so that tests can reach them with small inputs.
type limits struct {
	input    int64 // bytes of text, after gzip
	record   int   // bytes from the end of one record to the end of the next, so that endless blanks are refused too
	nesting  int   // brackets open within one record
	wrappers int   // lists, envelopes, quotes and base64 around one record
	items    int   // signals and refs
	kept     int   // bytes in those, since a signal with causes or holdings can be a hundred times the usual size
	listed   int   // problems described
	bad      int   // problems after which the input is taken not to be events at all
}

func defaultLimits() limits {
	return limits{
		input:    8 << 30,
		record:   16 << 20,
		nesting:  200,
		wrappers: 16,
		items:    500_000,
		kept:     256 << 20,
		listed:   100,
		bad:      10_000,
	}
}

// size is roughly the memory that a signal's variable parts hold on to.
func (s Signal) size() int {
	const perHolding = 80
	n := len(s.Resource) + len(s.Account) + len(s.Region)
	if s.Launch != nil {
		n += len(s.Launch.Name)
		for _, h := range s.Launch.Holdings {
			n += perHolding + len(h.VPC) + len(h.Interface)
		}
	}
	if f := s.Failure; f != nil {
		n += len(f.Operation) + len(f.Correlation) + len(f.Caller)
		for _, c := range f.Causes {
			n += len(c.Code) + len(c.Message)
		}
	}
	return n
}

func (r Ref) size() int {
	return len(r.Rule) + len(r.Place) + len(r.Resource) + len(r.Item) + len(r.Owner)
}
