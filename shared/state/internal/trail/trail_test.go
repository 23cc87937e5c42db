package trail

import "testing"

func TestAWriteIsRecognisedUntilItLeavesTheBoundedTrail(t *testing.T) {
	mine := Extend("")
	stored := mine
	for later := range remembered {
		if !Includes(stored, mine) {
			t.Fatalf("forgotten after %d later writes", later)
		}
		stored = Extend(stored)
	}
	if Includes(stored, mine) {
		t.Errorf("the trail grows without bound: %s", stored)
	}
}

func TestRivalsForOneRevisionDoNotRecogniseEachOther(t *testing.T) {
	base := Extend("")
	if Includes(Extend(base), Extend(base)) {
		t.Error("the loser took the winner's write for its own")
	}
}
