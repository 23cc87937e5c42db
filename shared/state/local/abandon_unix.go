//go:build !windows

package local

import (
	"os"
	"syscall"
)

// abandon frees a file that bbolt panicked on while opening. Closing is not enough: the leaked memory map would keep the lock.
func abandon(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}
