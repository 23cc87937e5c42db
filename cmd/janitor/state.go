package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/aztable"
	"cloudjanitor/shared/state/dynamo"
	"cloudjanitor/shared/state/local"
)

// namedState is where the operator or a deployment says the state is, or "".
func (s *session) namedState() string { return cmp.Or(s.flags.state, s.settings.Get("JANITOR_STATE")) }

func (s *session) stateLocation() (string, error) {
	if named := s.namedState(); named != "" {
		return named, nil
	}
	if base := s.env.Get("XDG_STATE_HOME"); base != "" {
		return filepath.Join(base, "janitor"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home directory for the state: pass --state")
	}
	return filepath.Join(home, ".local", "state", "janitor"), nil
}

// openState opens the store. With mustExist it makes no directory: a mistyped one would read as an empty journal.
func (s *session) openState(ctx context.Context, mustExist bool) (location string, err error) {
	if location, err = s.stateLocation(); err != nil {
		return "", err
	}
	s.engine.LeavesNews = s.namedState() != ""
	where, err := state.ParseWhere(location)
	if err != nil {
		return location, err
	}
	switch where.Scheme {
	case state.DynamoDB:
		cfg, err := s.homeConfig()
		if cfg.Region = cmp.Or(where.Region, cfg.Region); err == nil && cfg.Region == "" {
			err = errors.New("the state's table needs a region: pass --region, or add ?region=REGION to it")
		}
		if err == nil {
			err = aws.CheckCredentials(ctx, cfg)
		}
		if err == nil {
			s.engine.Store = dynamo.New(cfg, where.Table, s.clock)
		}
		return location, err
	case state.AzureTable:
		client, err := s.storage().Table(where.Account, where.Table)
		if err == nil {
			s.engine.Store = aztable.New(client, s.clock)
		}
		return location, err
	}
	if absolute, err := filepath.Abs(location); err == nil {
		location = absolute
	}
	if _, err := os.Stat(location); mustExist && errors.Is(err, os.ErrNotExist) {
		return location, fmt.Errorf("%w at %s; for a deployed janitor pass --stack, --function or --app", errNoState, location)
	}
	store, err := local.Open(location, s.clock)
	if err == nil {
		s.engine.Store = store
	}
	return location, err
}

var errNoState = errors.New("there is no state")
