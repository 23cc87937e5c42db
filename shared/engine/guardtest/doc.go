// Package guardtest tests the engine on a fake place. It links no SDK, so it builds and runs in seconds.
package guardtest
