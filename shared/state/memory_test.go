package state_test

import (
	"testing"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/statetest"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	statetest.Run(t, func(_ *testing.T, c clock.Clock) state.Store { return state.NewMemory(c) })
}
