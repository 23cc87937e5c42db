// Package trail lets a conditional write recognise its own work.
//
// An SDK sends a request again when the reply is lost. If the first attempt succeeded, the second fails its condition,
// and a caller that takes this for a conflict applies its change twice. So each record carries the tokens of its
// latest conditional writes, newest first, and a write that finds its token there has won, even if others have followed.
package trail

import (
	"crypto/rand"
	"strings"
)

const (
	tokenLength = 16 // 80 bits.
	remembered  = 16
)

// Extend returns the trail of a new write that replaces previous, which is empty for an unconditional write.
func Extend(previous string) string {
	next := rand.Text()[:tokenLength] + previous
	return next[:min(len(next), remembered*tokenLength)]
}

// Includes tells whether the stored trail passes through the write that made mine.
func Includes(stored, mine string) bool { return strings.Contains(stored, mine[:tokenLength]) }
