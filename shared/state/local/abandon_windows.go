package local

import "os"

// abandon frees a file that bbolt panicked on while opening. The lock goes with the handle.
func abandon(file *os.File) { _ = file.Close() }
