// Package release holds the present code to two promises: a program that was written against a release keeps working,
// and what was stored with a release opens whole and still audits.
//
// Each release in releases_test.go is built from git history, and is itself asked what it offers. The tests need the
// tag release, a clone with its history, tar, and apidiff on PATH:
//
//	go test -tags release -skip OwnEndToEnd ./test/release
//	go test -tags release -run OwnEndToEnd -timeout 60m ./test/release
//
// The second takes minutes. A release's source and binaries stay in tenon-releases, in the user's cache folder.
package release
