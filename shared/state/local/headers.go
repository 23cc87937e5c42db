package local

import (
	"encoding/binary"
	"hash/fnv"
	"os"
)

// Each of bbolt's two header pages has a page header, then the fields, and then their FNV-1a checksum in the machine's byte order.
const (
	fieldsAt   = 16
	checksumAt = fieldsAt + 56
)

// checkHeaders refuses a file with one damaged header page. bbolt would use the other without a word, and if that is the older one,
// the last change is gone: a pause, perhaps, or the journal's entry for a write.
func checkHeaders(file *os.File, pageSize int) error {
	for page := range 2 {
		var header [checksumAt + 8]byte
		if _, err := file.ReadAt(header[:], int64(page*pageSize)); err != nil {
			return damaged(err)
		}
		sum := fnv.New64a()
		sum.Write(header[fieldsAt:checksumAt])
		if sum.Sum64() != binary.NativeEndian.Uint64(header[checksumAt:]) {
			return damaged("a header page fails its checksum, so its last change, such as a pause, may be lost")
		}
	}
	return nil
}
