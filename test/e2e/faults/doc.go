// Package faults tests the real binaries under crashes, lost messages, damaged files and overload.
// docs/faults.md says what each test shows, and how to run the long ones.
package faults
