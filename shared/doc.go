// Package shared holds, in the packages below it, all that the command line and the two functions have in common.
//
// Imports point one way: entry points, then clouds, then the engine. The test here holds them to it.
package shared
